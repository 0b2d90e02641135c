package save_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/save"
)

func Example() {
	media := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
	defer media.Close()
	dir, err := os.MkdirTemp("", "artifacts")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	// AllowPrivate is only needed because this example's server is on loopback.
	action, err := save.New(save.Config{To: dir, AllowPrivate: true})
	if err != nil {
		log.Panic(err)
	}

	// As the Action of a step, it would be called by the inbox.
	body := `{"event":"job.completed","job_id":"job_1","payload":{"artifacts":[
		{"id":"artf_1","type":"video","content_type":"video/mp4","url":"` + media.URL + `"}]}}`
	output, err := action.Do(context.Background(), &hookonce.Attempt{Event: hookonce.Event{Key: "job_1", Body: []byte(body)}})
	if err != nil {
		log.Panic(err)
	}
	for _, file := range output.(save.Output).Files {
		fmt.Println(strings.TrimPrefix(file.Location, dir), file.SizeBytes, file.SHA256[:8])
	}
	// Output: /job_1/artf_1.mp4 5 2cf24dba
}

func ExampleLinkServer() {
	links, err := save.NewLinkServer("https://example.com/files")
	if err != nil {
		log.Panic(err)
	}
	http.Handle("/files/", http.StripPrefix("/files", links))

	action, err := save.New(save.Config{To: "media", Link: 24 * time.Hour, LinkServer: links})
	if err != nil {
		log.Panic(err)
	}
	_ = hookonce.Step{Name: "files", Action: action}
}
