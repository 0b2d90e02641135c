package providers_test

import (
	"strings"
	"testing"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/provider/token"
)

func TestMultipartFormIsKeyedAndMatchedLikeAnyForm(t *testing.T) {
	in := newInbox(t, hookonce.Source{Provider: token.Provider{}, Key: []string{"body:id"}}, map[string]string{"kind": "open"})
	part := func(name, value string) string {
		return "--b\r\nContent-Disposition: form-data; name=" + name + "\r\n\r\n" + value + "\r\n"
	}
	deliver := func(body string) { in.deliver(delivery(body, "Content-Type", "multipart/form-data; boundary=b")) }
	deliver(part("id", "a") + part("kind", "open") + "--b--")
	deliver(part("payload", `{"id":"b","kind":"open"}`) + "--b--")
	for i, e := range in.events(2) {
		if e.Key != []string{"b", "a"}[i] || len(e.Runs) != 1 {
			t.Errorf("got %+v", e)
		}
	}

	deliver(part("id", "cut short"))
	in.events(3)
	if log := in.log.String(); !strings.Contains(log, "a form cannot be read") {
		t.Errorf("the log says %s", log)
	}
}
