package providers_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/provider/token"
	"github.com/hookonce/hookonce/provider/twilio"
)

// at returns d with the path and query that a handler would see.
func at(target string, d hookonce.Delivery) hookonce.Delivery {
	d.URL = must(url.ParseRequestURI(target))
	return d
}

func TestTwilioSignsThePathAndQuery(t *testing.T) {
	in := newInbox(t, of(must(twilio.New("https://hooks.invalid"))), nil)
	d := in.signed(at("/sms?order=17", delivery("MessageSid=SM1&MessageStatus=sent")), secret, time.Now())
	for _, other := range []string{"/sms?order=18", "/sms", "/sms/?order=17", "/voice?order=17"} {
		in.post(at(other, d), http.StatusUnauthorized)
	}
	if log := in.log.String(); !strings.Contains(log, "another URL than https://hooks.invalid/sms") {
		t.Errorf("the log says %s", log)
	}
	in.post(hookonce.Delivery{URL: d.URL, Header: d.Header, Body: []byte(string(d.Body) + "&Body=%zz")}, http.StatusUnauthorized)
	in.post(d, http.StatusOK)
	in.events(1)
}

func TestTwiliosKeyIsTheResourceAndItsStatus(t *testing.T) {
	p := must(twilio.New("https://hooks.invalid"))
	for body, want := range map[string]hookonce.Identity{
		"MessageSid=SM1&SmsStatus=received":                                    {Key: "SM1:received", Type: "message.received"},
		"MessageSid=SM1&SmsStatus=delivered&MessageStatus=read":                {Key: "SM1:read", Type: "message.read"},
		"CallSid=CA1&CallStatus=completed&CallbackSource=call-progress-events": {Key: "CA1:completed", Type: "call.completed"},
		"CallSid=CA1&RecordingSid=RE1&RecordingStatus=completed":               {Key: "RE1:completed", Type: "recording.completed"},
		"RecordingSid=RE1&TranscriptionSid=TR1&TranscriptionStatus=failed":     {Key: "TR1:failed", Type: "transcription.failed"},
	} {
		if got := p.Identify(delivery(body)); got.Key != want.Key || got.Type != want.Type {
			t.Errorf("%s: got %+v", body, got)
		}
	}
	const pressed = "CallSid=CA1&CallStatus=in-progress&Digits="
	if one, two := p.Identify(delivery(pressed+"1")), p.Identify(delivery(pressed+"2")); one.Key == two.Key || one.Type != "call" {
		t.Errorf("two key presses are %+v and %+v", one, two)
	}
}

func TestTokenInTheURLIsNeitherStoredNorLogged(t *testing.T) {
	const hunter = "hunter2+/="
	source := hookonce.Source{Provider: token.Provider{}}
	in := newInbox(t, source, nil)
	if err := in.SetSecrets("source", []string{hunter}); err != nil {
		t.Fatal(err)
	}
	for _, query := range []string{"", "token=", "token=hunter2", "Token=" + hunter} {
		in.post(at("/?"+query, delivery("{}")), http.StatusUnauthorized)
	}
	for _, written := range []string{hunter, url.QueryEscape(hunter)} {
		target := "/?order=17&token=" + written
		d := at(target, delivery(`{"callback_url":"https://hooks.invalid`+target+`"}`))
		in.post(d, http.StatusOK)
		if e := must(source.Events(d))[0]; string(e.Body) != `{"callback_url":"https://hooks.invalid/?order=17&token=hidden"}` {
			t.Errorf("the body is stored as %s", e.Body)
		}
	}
	for _, e := range in.events(1) {
		if len(e.Labels) != 1 || e.Labels["order"] != "17" || strings.Contains(in.log.String(), "hunter2") {
			t.Errorf("the labels are %v, and the log says %s", e.Labels, &in.log)
		}
	}
}

func TestTokenInAHeaderMayFollowBearerAndCannotComeInTheURL(t *testing.T) {
	in := newInbox(t, of(token.Provider{Header: "Authorization"}), nil)
	in.post(at("/?token="+secret, delivery("{}")), http.StatusUnauthorized)
	in.post(delivery("{}", "Authorization", "Bearer "+secret), http.StatusOK)
	in.events(1)
}

func TestTwilioMaySignAnotherEncodingOfTheQuery(t *testing.T) {
	in := newInbox(t, of(must(twilio.New("https://hooks.invalid"))), nil)
	for _, test := range []struct {
		signed, sent string
		want         int
	}{
		{"name=O%27Neil", "name=O'Neil", http.StatusOK},
		{"name=O'Neil%20Jr&to=a%40b", "name=O%27Neil+Jr&to=a@b", http.StatusOK},
		{"a=1&b=2", "a=1%26b%3D2", http.StatusUnauthorized},
	} {
		d := in.signed(at("/sms?"+test.signed, delivery("MessageSid=SM1&MessageStatus=sent")), secret, time.Now())
		in.post(at("/sms?"+test.sent, d), test.want)
	}
}

func TestOnlyATokenSourceAnswersACheckOfItsURL(t *testing.T) {
	ask := func(in *inbox, method string, d hookonce.Delivery, want int) {
		t.Helper()
		r, w := httptest.NewRequest(method, d.URL.String(), strings.NewReader(string(d.Body))), httptest.NewRecorder()
		r.Header = d.Header
		if in.Handler("source").ServeHTTP(w, r); w.Code != want {
			t.Errorf("%s %s: got %d, want %d", method, d.URL, w.Code, want)
		}
		in.events(0)
	}
	in := newInbox(t, of(token.Provider{}), nil)
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		ask(in, method, at("/?token="+secret, delivery("")), http.StatusOK)
		ask(in, method, at("/?token=wrong", delivery("")), http.StatusUnauthorized)
		ask(in, method, at("/?token="+secret, delivery("{}")), http.StatusUnauthorized)
	}
	sms := newInbox(t, of(must(twilio.New("https://hooks.invalid"))), nil)
	ask(sms, http.MethodGet, sms.signed(at("/?MessageSid=SM1", delivery("")), secret, time.Now()), http.StatusUnauthorized)
}
