package save

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/setting"
)

const (
	defaultName = "{{ .Key }}/{{ .Artifact.ID }}.{{ .Artifact.Ext }}"

	maxSegment = 255 // What file systems allow.
	maxEscaped = 200 // Leaves room in a segment for an extension and the like.
)

// nameData is what the name template sees.
type nameData struct {
	render.Data
	Artifact nameArtifact
}

type nameArtifact struct {
	ID, Ext, Type, Stage string
	Index                int
}

// A target is an artifact and its place in the destination.
type target struct {
	artifact
	name string
	// nameFor returns the name once the content type is known, for a job that does not give it.
	nameFor func(contentType string) (string, error)
	// mark stands for this artifact of this event. It is stored with the file.
	mark string
	// nameHasKey is set if the event's key is part of the name.
	nameHasKey bool
}

// mayOwn reports whether the file under t's name can be t's, given the mark that is
// stored with it. A file has no mark if the storage keeps none, or a copy lost it.
func (t target) mayOwn(mark string) bool {
	switch {
	case t.SHA256 != "":
		return true // The checksum will tell.
	case mark != "":
		return mark == t.mark
	}
	return t.nameHasKey
}

// markOf must never change, or saved files would be fetched again.
func markOf(e hookonce.Event, art artifact) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", e.Source, e.Key, art.ID)))
}

// A namer gives each artifact its path below the destination.
type namer struct {
	template *render.Template[nameData]
	usesKey  bool
}

var (
	templateAction = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	placeholder    = regexp.MustCompile(`\{\s*[\w.]+\s*\}`)
)

func newNamer(text string) (namer, error) {
	text = cmp.Or(text, defaultName)
	template, err := render.Parse[nameData]("name", text)
	if err != nil {
		return namer{}, setting.Errorf("name", "%w", err)
	}
	// What the name looks like with some plain text for each action.
	sample := templateAction.ReplaceAllString(text, "x")
	start, _, _ := strings.Cut(text, "{{")
	switch {
	case !validName(start + "x"):
		return namer{}, setting.Errorf("name", nameRule)
	case placeholder.MatchString(sample):
		return namer{}, setting.Errorf("name", "%s would not be filled in; a field is written as {{ .Key }}",
			placeholder.FindString(sample))
	case bareVariable.MatchString(sample):
		return namer{}, setting.Errorf("name", "%w", errBareVariable)
	}
	isKey := func(field []string) bool { return slices.Equal(field, []string{"Key"}) }
	return namer{template: template, usesKey: slices.ContainsFunc(render.Fields(text), isKey)}, nil
}

// targets gives each artifact a name. No two are the same.
func (n namer) targets(a *hookonce.Attempt, artifacts []artifact) ([]target, error) {
	data := escapedData(a)
	var targets []target
	idOfName := map[string]string{}
	for i, art := range artifacts {
		nameFor := func(contentType string) (string, error) { return n.name(data, art, i, contentType) }
		name, err := nameFor("")
		if err != nil {
			return nil, err
		}
		if other, taken := idOfName[name]; taken {
			return nil, fmt.Errorf("artifacts %q and %q would both be named %q; put {{ .Artifact.Index }} in name",
				other, art.ID, name)
		}
		idOfName[name] = art.ID
		targets = append(targets, target{
			artifact:   art,
			name:       name,
			nameFor:    nameFor,
			mark:       markOf(a.Event, art),
			nameHasKey: n.usesKey && strings.Contains(name, data.Key),
		})
	}
	return targets, nil
}

// name fills in the template. SeenType is the content type that a download has shown, or "".
func (n namer) name(data nameData, art artifact, index int, seenType string) (string, error) {
	data.Artifact = nameArtifact{
		ID:    escape(art.ID),
		Ext:   cmp.Or(extOfType(seenType), art.ext()),
		Type:  escape(cmp.Or(art.Type, kindOf(cmp.Or(seenType, art.expectedType())))),
		Stage: escape(art.Stage),
		Index: index,
	}
	name, err := n.template.Render(data)
	if err != nil {
		return "", err
	}
	name = strings.TrimSpace(name) // A YAML block ends in a newline.
	if !validName(name) {
		return "", fmt.Errorf("artifact %q would be named %q, but a name %s", art.ID, name, nameRule)
	}
	return name, nil
}

// escapedData returns the envelope, with its key, type and labels made fit for a path.
func escapedData(a *hookonce.Attempt) nameData {
	data := nameData{Data: render.DataOf(a)}
	data.Key = escape(data.Key)
	data.Type = escape(data.Type)
	data.Labels = map[string]string{}
	for label, value := range a.Event.Labels {
		data.Labels[label] = escape(value)
	}
	return data
}

const nameRule = "must be a relative path of printable text, " +
	"with no part that is empty, starts with a dot or is over 255 bytes"

func validName(name string) bool {
	return safetext.IsLine(name) && !slices.ContainsFunc(strings.Split(name, "/"), func(segment string) bool {
		return segment == "" || segment[0] == '.' || len(segment) > maxSegment
	})
}

// escape makes text from outside fit for one segment of a path. Different texts
// stay different. It must never change, or saved files would not be found.
func escape(text string) string {
	var b strings.Builder
	for i, c := range []byte(text) {
		isAlphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if isAlphanumeric || c == '_' || c == '-' || c == '.' && i > 0 {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	if b.Len() > maxEscaped {
		return fmt.Sprintf("%.64s~%x", b.String(), sha256.Sum256([]byte(text)))
	}
	return b.String()
}
