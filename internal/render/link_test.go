package render

import (
	"strings"
	"testing"
	"time"

	"github.com/hookonce/hookonce"
)

func TestLinkIsTheFirstFileOfItsTypeThatIsNoByProduct(t *testing.T) {
	a := &hookonce.Attempt{Files: []hookonce.File{
		{Step: "save", Type: "image", Stage: "poster", URL: "https://a.invalid/poster"},
		{Step: "archive", Type: "video"},
		{Step: "save", Type: "video", URL: "https://a.invalid/video?a=1&b=2"},
		{Step: "save", Type: "audio", RemovedAt: time.Now()},
		{Step: "thumb", Type: "image", URL: "https://a.invalid/thumb"},
	}}
	for text, want := range map[string]string{
		`{{ link "video" }}`:           "https://a.invalid/video?a=1&b=2",
		`{{ link "image" }}`:           "https://a.invalid/thumb",
		`{{ (index .Files 4).step }}`:  "thumb",
		`{{ link "image" "save" }}`:    `no saved file of the type "image" from step "save"`,
		`{{ link "video" "archive" }}`: "has no link",
		`{{ link "audio" }}`:           "has been removed",
		`{{ link 1 }}`:                 "is not a text",
	} {
		template, err := Parse[Data]("text", text)
		if err != nil {
			t.Fatal(err)
		}
		got, err := template.Render(t.Context(), DataOf(a))
		if got != want && (!hookonce.IsPermanent(err) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s gave %q, %v; want %q", text, got, err, want)
		}
	}
}
