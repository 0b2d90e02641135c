package elevenlabs_test

import (
	"slices"
	"testing"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/provider/elevenlabs"
)

func TestEachTypeHasItsKeyAndItsFiles(t *testing.T) {
	for _, tt := range []struct {
		eventType, data, job, file string
		due                        bool
	}{
		{"post_call_transcription", `{"conversation_id":"c1"}`, "c1", "", false},
		{"post_call_audio", `{"conversation_id":"c1","full_audio":"AAAA"}`, "c1", "data:audio/mpeg;base64,AAAA", true},
		{"post_call_audio", `{"conversation_id":"c1"}`, "c1", "", true},
		{"speech_to_text_transcription", `{"request_id":"r1"}`, "r1", "", false},
		{"flows_generation", `{"id":"g1","status":"completed","content_url":"https://a/1"}`, "g1", "https://a/1", true},
		{"flows_generation", `{"id":"g1","status":"failed"}`, "g1", "", false},
		{"flows_template_run", `{"id":"t1","status":"completed"}`, "t1", "", true},
		{"flows_template_run", `{"id":"t1","outputs":{"b":{"content_url":"https://a/2"},"a":{"content_url":"https://a/1"}}}`, "t1", "https://a/1https://a/2", true},
		{"flows_template_run", `{"id":"t1","status":"completed","outputs":{"title":{"type":"string","content":"Hi"}}}`, "t1", "", false},
		{"post_call_transcription_otel", `{"conversation_id":"c1"}`, "c1", "", false},
		{"post_call_unredacted_transcription", `{"conversation_id":"c1"}`, "c1", "", false},
		{"dubbing_language_completed", `{"language_id":"l1","revision":0,"outputs":{"lossless_audio":"https://a/1","subtitles":null}}`, "l1", "https://a/1", true},
		{"dubbing_language_failed", `{"language_id":"l1"}`, "l1", "", false},
	} {
		body := []byte(`{"type":"` + tt.eventType + `","data":` + tt.data + `}`)
		if id := (elevenlabs.Provider{}).Identify(hookonce.Delivery{Body: body}); id.Key != tt.job+":"+tt.eventType {
			t.Errorf("%s: got %+v", body, id)
		}
		if _, final := (elevenlabs.Provider{}).Statuses(); slices.Contains(final, tt.eventType) == (tt.eventType == "post_call_audio") {
			t.Errorf("%s: the final types are %q", tt.eventType, final)
		}
		list, due, err := elevenlabs.Provider{}.Artifacts(hookonce.Event{Body: body})
		var files string
		for _, a := range list {
			files += a.URL
		}
		if files != tt.file || due != tt.due || err != nil {
			t.Errorf("%s: got %+v, %v, %v", body, list, due, err)
		}
	}
}

func TestNoticesAboutOneVoiceAreDifferentEvents(t *testing.T) {
	keyAt := func(timestamp string) string {
		body := `{"type":"voice_removal_notice","event_timestamp":` + timestamp + `,"data":{"id":"v1"}}`
		return elevenlabs.Provider{}.Identify(hookonce.Delivery{Body: []byte(body)}).Key
	}
	if first := keyAt("1"); first == "" || first == keyAt("2") {
		t.Errorf("the first has the key %q", first)
	}
}

func TestDubAfterAnEditIsNoDuplicateOfTheFirst(t *testing.T) {
	keys := map[string]bool{}
	for _, revision := range []string{"0", "1", "2"} {
		body := `{"type":"dubbing_language_completed","data":{"language_id":"l1","output_revision":` + revision + `}}`
		keys[elevenlabs.Provider{}.Identify(hookonce.Delivery{Body: []byte(body)}).Key] = true
	}
	if len(keys) != 3 || keys[""] {
		t.Errorf("the keys are %v", keys)
	}
}
