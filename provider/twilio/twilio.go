// Package twilio receives the webhooks of Twilio.
//
// A message, call, recording or transcription is posted at each change of its status.
// So the key is its SID and its status, as in "SM1:delivered", and the type is its
// kind and its status: "message.received", "message.delivered", "call.completed".
// Any other webhook has the hash of its body as its key.
//
// The answer is an empty TwiML document, which sends no reply to a message and ends a call.
package twilio

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/sender"
	"github.com/hookonce/hookonce/internal/setting"
)

// A Provider is the [hookonce.Provider] for Twilio. Its secret is the account's
// auth token, or the secret of a shared key. [New] makes one.
type Provider struct {
	// bases holds the public URL as it was given, and then with its port added or taken away.
	// Twilio may sign either.
	bases []string
}

// New returns the provider for a handler that the world reaches at publicURL, such as
// "https://hooks.example.com". Twilio signs the URL that it posts to, which is taken to be
// publicURL with the path and query that the handler sees. No header of a proxy is read.
func New(publicURL string) (*Provider, error) {
	u, err := url.Parse(publicURL)
	if err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" ||
		u.User != nil || strings.ContainsAny(publicURL, "?#") {
		return nil, setting.Errorf("provider",
			"Twilio signs the URL that it posts to, so say where the world reaches this server, "+
				"as in url: https://hooks.example.com")
	}
	otherHost := strings.TrimSuffix(u.Host, ":"+u.Port())
	if u.Port() == "" {
		otherHost = net.JoinHostPort(u.Hostname(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	prefix := strings.TrimSuffix(u.EscapedPath(), "/")
	return &Provider{bases: []string{u.Scheme + "://" + u.Host + prefix, u.Scheme + "://" + otherHost + prefix}}, nil
}

// Configure returns the provider for a source in a configuration file.
func (*Provider) Configure(s sender.Settings) (hookonce.Provider, error) { return New(s.PublicURL()) }

// Profile implements [hookonce.Provider].
func (*Provider) Profile() hookonce.Profile {
	return hookonce.Profile{
		Answer:     "<Response/>",
		AnswerType: "text/xml",
		Failed:     []string{"undelivered", "busy", "no-answer", "absent", "failed", "canceled"},
	}
}

// A resource is something whose changes of status Twilio posts.
type resource struct{ name, sid, status string }

// resources is in the order in which they are looked for: the webhook of a
// transcription has the fields of its recording too.
var resources = []resource{
	{name: "transcription", sid: "TranscriptionSid", status: "TranscriptionStatus"},
	{name: "recording", sid: "RecordingSid", status: "RecordingStatus"},
	{name: "message", sid: "MessageSid", status: "MessageStatus"},
	{name: "message", sid: "MessageSid", status: "SmsStatus"},
}

// Statuses returns those of a message, call or recording that goes on, and those of one that has ended.
func (*Provider) Statuses() (ongoing, final []string) {
	ongoing = []string{
		"accepted", "scheduled", "queued", "sending", "sent", "receiving", "initiated", "ringing", "in-progress",
	}
	final = []string{
		"delivered", "partially_delivered", "read", "undelivered", "received",
		"completed", "busy", "no-answer", "absent", "failed", "canceled",
	}
	return ongoing, final
}

// callProgress is the CallbackSource of the webhook that reports a call's new status.
const callProgress = "call-progress-events"

// Identify implements [hookonce.Provider].
func (*Provider) Identify(d hookonce.Delivery) hookonce.Identity {
	// The content type is not signed, so it must not decide how the body is read.
	body := event.BodyOf("application/x-www-form-urlencoded", d.Body)
	for _, r := range resources {
		status := body.ID(r.status)
		if key := event.JoinKey(body.ID(r.sid), status); key != "" {
			return hookonce.Identity{Key: key, Type: r.name + "." + status}
		}
	}
	callStatus := body.ID("CallStatus")
	if key := event.JoinKey(body.ID("CallSid"), callStatus); key != "" && body.ID("CallbackSource") == callProgress {
		return hookonce.Identity{Key: key, Type: "call." + callStatus}
	}

	// A call has many other webhooks with one status, such as one for each key that is pressed.
	eventType := cmp.Or(body.ID("EventType"), body.ID("StatusCallbackEvent"))
	if eventType == "" && callStatus != "" {
		eventType = "call"
	}
	return hookonce.Identity{Key: event.HashKey(d.Body), Type: eventType}
}
