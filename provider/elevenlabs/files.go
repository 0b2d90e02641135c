package elevenlabs

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
)

// Artifacts implements [hookonce.ArtifactLister]. A call's recording, "audio", is an MP3
// that stands in the body. The others are links: a generation's "content", each output of
// a template's run under its name, and a dub's "lossless_audio" and "subtitles".
func (Provider) Artifacts(e hookonce.Event) (list []hookonce.Artifact, due bool, err error) {
	body := event.ParseJSON(e.Body)
	if body == nil {
		return nil, false, errors.New("the body is not JSON")
	}
	data := body.Get("data")
	if audio := data.Get("full_audio").Str; audio != "" {
		list = append(list, hookonce.Artifact{ID: "audio", Type: "audio", URL: "data:audio/mpeg;base64," + audio})
	}
	list = appendOutput(list, "content", data)
	for name, output := range data.Get("outputs").Map() {
		list = appendOutput(list, name, output)
	}
	slices.SortFunc(list, func(a, b hookonce.Artifact) int { return strings.Compare(a.ID, b.ID) })

	// An event of a type that is not known here may have files elsewhere, so it counts as due.
	// A template's run that lists its outputs may have made only texts and numbers.
	eventType := body.ID("type")
	hasNone := eventTypes[eventType].hasNoFiles || data.Get("status").Str == "failed" ||
		eventType == templateRunType && data.Get("outputs").IsObject()
	return list, len(list) > 0 || !hasNone, nil
}

// appendOutput appends the file of an output, which is a link or has one as its content_url.
func appendOutput(list []hookonce.Artifact, id string, output gjson.Result) []hookonce.Artifact {
	link := cmp.Or(output.Str, output.Get("content_url").Str)
	if link == "" {
		return list
	}
	return append(list, hookonce.Artifact{ID: id, URL: link, ContentType: output.Get("content_mime_type").Str})
}
