package providers_test

import (
	"strings"
	"testing"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/api"
	"github.com/hookonce/hookonce/internal/store/expectations"
	"github.com/hookonce/hookonce/provider/elevenlabs"
	"github.com/hookonce/hookonce/provider/replicate"
	"github.com/hookonce/hookonce/provider/token"
	"github.com/hookonce/hookonce/provider/twilio"
)

func TestOnlyAFinalStatusMeetsTheExpectationOfAJob(t *testing.T) {
	for _, tt := range []struct {
		source         hookonce.Source
		ongoing, final string
	}{
		{of(replicate.Provider{}), `{"id":"j1","status":"processing"}`, `{"id":"j1","status":"canceled"}`},
		{
			of(elevenlabs.Provider{}),
			`{"type":"post_call_audio","data":{"conversation_id":"j1"}}`,
			`{"type":"post_call_transcription","data":{"conversation_id":"j1"}}`,
		},
		{of(must(twilio.New("https://hooks.invalid"))), "MessageSid=j1&MessageStatus=sent", "MessageSid=j1&MessageStatus=undelivered"},
		{
			hookonce.Source{Provider: token.Provider{}, Key: []string{"body:id", "body:state"}, Final: []string{"completed", "failed"}},
			`{"id":"j1","state":"dreaming"}`, `{"id":"j1","state":"failed"}`,
		},
	} {
		in := newInbox(t, tt.source, nil)
		if err := in.Expect(t.Context(), "source", "j1", hookonce.Expectation{}); err != nil {
			t.Fatal(err)
		}
		for _, step := range []struct {
			body string
			want expectations.State
		}{{tt.ongoing, expectations.Open}, {tt.final, expectations.Met}} {
			in.deliver(delivery(step.body, "Webhook-Id", "msg_1"))
			if got, err := in.ops.Expectation(t.Context(), api.ExpectationRequest{Job: api.Job{Source: "source", ID: "j1"}}); expectations.State(got.State) != step.want || err != nil {
				t.Errorf("after %s the expectation is %s, %v; want %s", step.body, got.State, err, step.want)
			}
		}
	}
}

func TestFinalThatNoKeyCouldMatchIsRefused(t *testing.T) {
	for want, source := range map[string]hookonce.Source{
		"final needs a key": {Key: []string{"body:id"}, Final: []string{"done"}},
		"is not a status":   {Key: []string{"body:id", "body:state"}, Final: []string{"done, failed"}},
	} {
		source.Name, source.Provider, source.Secrets = "source", token.Provider{}, []string{secret}
		if err := (hookonce.Config{Sources: []hookonce.Source{source}}).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", source, err, want)
		}
	}
}
