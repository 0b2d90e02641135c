// Package elevenlabs receives the webhooks of ElevenLabs.
//
// An event has no id, and one call has several. So the key is the id of the conversation,
// request, generation or dubbed language and then the type, as in "conv_1:post_call_audio".
// Any other event, such as a notice about a voice, has the hash of its body as its key.
package elevenlabs

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/signature"
)

// Provider is the [hookonce.Provider] for ElevenLabs. Its secret is the webhook's, whole.
type Provider struct{}

// The types of event that are named elsewhere in this package.
const (
	audioType        = "post_call_audio"
	transcriptType   = "post_call_transcription"
	generationType   = "flows_generation"
	templateRunType  = "flows_template_run"
	dubCompletedType = "dubbing_language_completed"
	dubFailedType    = "dubbing_language_failed"
)

// eventTypes describes each type of event that is about a job. A call's recording is sent
// only if that is turned on, so it is a transcript that ends a call.
var eventTypes = map[string]struct{ isFinal, hasNoFiles bool }{
	audioType:                    {},
	"post_call_unredacted_audio": {},

	transcriptType:                            {isFinal: true, hasNoFiles: true},
	"post_call_transcription_otel":            {isFinal: true, hasNoFiles: true},
	"post_call_unredacted_transcription":      {isFinal: true, hasNoFiles: true},
	"post_call_unredacted_transcription_otel": {isFinal: true, hasNoFiles: true},
	"call_initiation_failure":                 {isFinal: true, hasNoFiles: true},
	"speech_to_text_transcription":            {isFinal: true, hasNoFiles: true},

	generationType:   {isFinal: true},
	templateRunType:  {isFinal: true},
	dubCompletedType: {isFinal: true},
	dubFailedType:    {isFinal: true, hasNoFiles: true},
}

var scheme = signature.Scheme{
	Header:     "ElevenLabs-Signature",
	Prefix:     "v0=",
	TimePrefix: "t=",
	Signed:     "{timestamp}.{body}",
}

// Profile implements [hookonce.Provider]. The tolerance is that of ElevenLabs' libraries,
// and the body limit is high because a body may hold a recording.
func (Provider) Profile() hookonce.Profile {
	return hookonce.Profile{
		Tolerance: 30 * time.Minute,
		MaxBody:   32 << 20,
		Failed:    []string{"call_initiation_failure", "dubbing_language_failed"},
	}
}

// Verifier implements [hookonce.Provider].
func (Provider) Verifier(secret string) (hookonce.Verifier, error) {
	if strings.HasPrefix(secret, "sk_") {
		return nil, errors.New("it is an API key; use the secret that was shown when the webhook was made")
	}
	return scheme.Verifier(secret)
}

// Identify implements [hookonce.Provider].
func (Provider) Identify(d hookonce.Delivery) hookonce.Identity {
	body := event.ParseJSON(d.Body)
	eventType := body.ID("type")
	key := event.JoinKey(jobOf(body), eventType)
	if key == "" && eventType != "" {
		key = event.HashKey(d.Body)
	}
	return hookonce.Identity{Key: key, Type: eventType}
}

// jobOf returns the id of the job that an event is about, if any.
func jobOf(body event.JSON) string {
	switch body.ID("type") {
	case generationType, templateRunType:
		return body.ID("data.id")
	case dubCompletedType, dubFailedType:
		// A language is dubbed again after its transcript is edited. That must not count as
		// a duplicate of the first dub, so only the first is keyed by the language's id.
		if body.Get("data.revision").Int() > 0 || body.Get("data.output_revision").Int() > 0 {
			return ""
		}
		return body.ID("data.language_id")
	default:
		return cmp.Or(body.ID("data.conversation_id"), body.ID("data.request_id"))
	}
}

// Statuses returns the types that follow a job's id in a key.
func (Provider) Statuses() (ongoing, final []string) {
	for _, name := range slices.Sorted(maps.Keys(eventTypes)) {
		if eventTypes[name].isFinal {
			final = append(final, name)
		} else {
			ongoing = append(ongoing, name)
		}
	}
	return ongoing, final
}

// Sign sets the header with which ElevenLabs would send d at the given time.
func (Provider) Sign(d hookonce.Delivery, secret string, at time.Time) error {
	return scheme.Sign(d, secret, at)
}
