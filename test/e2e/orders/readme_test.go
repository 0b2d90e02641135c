package orders

import (
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hookonce/hookonce/test/rig"
)

// readmeCommands returns the arguments of each call of hookonce in the README, by the name of its command.
func readmeCommands(t *testing.T) map[string][]string {
	page, err := os.ReadFile(rig.RepoPath("README.md"))
	if err != nil {
		t.Fatal(err)
	}
	commands := map[string][]string{}
	text := strings.ReplaceAll(string(page), "\\\n", "")
	for _, call := range regexp.MustCompile(`go run \./cmd/hookonce ([^#\n]+)`).FindAllStringSubmatch(text, -1) {
		args := strings.Fields(call[1])
		commands[args[0]] = args
	}
	return commands
}

func TestFirstTrialOfTheReadmeEndsInALink(t *testing.T) {
	t.Parallel()
	commands := readmeCommands(t)
	if slices.Contains(commands["serve"], "--allow-private") {
		t.Error("whoever copies the README's command to a server lets it fetch from private addresses")
	}
	site := rig.NewSite(t)
	file, err := os.ReadFile(rig.RepoPath("docs/console.png"))
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(site.Path("docs"), 0o700); err != nil {
		t.Fatal(err)
	}
	site.Write("docs/console.png", string(file))
	server := site.Start(site.Command(append(commands["serve"], "--listen", "127.0.0.1:0")...))
	site.Env["HOOKONCE_LISTEN"] = strings.TrimPrefix(server.URL, "http://")

	site.Run(commands["expect"]...)
	if sent := site.Run(commands["send"]...); strings.Count(sent, "204") != 10 {
		t.Errorf("send printed:\n%s", sent)
	}
	shown := site.Run(commands["wait"]...) // It fails unless the run is done.
	link := regexp.MustCompile(`http://127\.0\.0\.1:8080(/files/[^\s"]+)`).FindStringSubmatch(shown)
	if link == nil {
		t.Fatalf("wait printed no link:\n%s", shown)
	}
	if got := (rig.Caller{T: t, Base: server.URL}).Want(http.StatusOK, "GET "+link[1], ""); got.Body != string(file) {
		t.Errorf("the link gives %d bytes of the file's %d", len(got.Body), len(file))
	}
}
