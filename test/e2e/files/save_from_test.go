package files

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

// saveThenRecord is a flow whose second step writes down what the first gave it.
func saveThenRecord(event, settings string) string {
	return fmt.Sprintf(`flows:
  keep:
    events: [%s]
    steps:
      - save: {%s, allow_private: true}
      - exec: {command: "cat > envelope.json", input: envelope}
`, event, settings)
}

func savedFiles(t *testing.T, site *rig.Site) []rig.SavedFile {
	t.Helper()
	var envelope struct {
		Steps map[string]struct {
			Files []rig.SavedFile `json:"files"`
		} `json:"steps"`
	}
	err := json.Unmarshal([]byte(site.Read("envelope.json")), &envelope)
	if err != nil || len(envelope.Steps["save"].Files) == 0 {
		t.Fatalf("the next step got %s, %v", site.Read("envelope.json"), err)
	}
	return envelope.Steps["save"].Files
}

func TestUnknownSendersFileIsSavedOnceFromSaysWhereItIs(t *testing.T) {
	t.Parallel()
	media := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, rig.Picture) }))
	defer media.Close()
	const source = `sources:
  studio: {provider: hmac, path: /, header: X-Signature, secrets: [s3cret], key: "body:id", type: "body:status"}
`
	site := rig.NewSite(t)
	site.Write("hookonce.yaml", source+saveThenRecord("Ready", "to: media"))
	server := site.Serve()

	body := `{"id":"j1","status":"Ready","result":{"sample":"` + media.URL + `/cat.png"}}`
	mac := hmac.New(sha256.New, []byte("s3cret"))
	mac.Write([]byte(body))
	req, _ := http.NewRequest(http.MethodPost, server.URL, strings.NewReader(body))
	req.Header.Set("X-Signature", fmt.Sprintf("%x", mac.Sum(nil)))
	resp, err := rig.Client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	_ = resp.Body.Close()
	server.AwaitLog("set from")
	server.Stop()
	if site.Read("envelope.json") != "" {
		t.Fatal("the next step ran with no file")
	}

	settings := `to: media, from: result.sample, public_url: "https://cdn.example.com"`
	site.Write("hookonce.yaml", source+saveThenRecord("Ready", settings))
	site.Run("retry", "j1")
	site.Serve()
	rig.Eventually(t, "the next step", func() bool { return strings.HasSuffix(site.Read("envelope.json"), "\n") })
	want := rig.SavedFile{ID: "result-sample", Type: "image", URL: "https://cdn.example.com/j1/result-sample.png"}
	want.Location = site.Path("media/j1/result-sample.png")
	if got := savedFiles(t, site)[0]; got != want || site.Read("media/j1/result-sample.png") != rig.Picture {
		t.Errorf("got %+v, want %+v and the file", got, want)
	}
}
