package save

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/render"
	"github.com/hookonce/hookonce/internal/safetext"
	"github.com/hookonce/hookonce/internal/setting"
	"github.com/hookonce/hookonce/internal/store/files"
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

// A target is an artifact and the name that it asks for.
type target struct {
	artifact
	index int
	name  string
	// nameFor returns the name once the content type is known, for a job that does not give it.
	nameFor func(contentType string) (string, error)
	// mark stands for this artifact of this event. It is stored with the file.
	mark string
}

// A namer gives each artifact its path below the destination.
type namer struct {
	template *render.Template[nameData]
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
	return namer{template: template}, nil
}

// targets gives each artifact a name. No two are the same. Its errors are permanent, unless ctx has ended.
func (n namer) targets(ctx context.Context, a *hookonce.Attempt, artifacts []artifact) ([]target, error) {
	data := escapedData(a)
	var targets []target
	idOfName := map[string]string{}
	seen := map[string]int{}
	for i, art := range artifacts {
		t, err := n.target(ctx, data, art, i)
		if err != nil {
			return nil, err
		}
		if other, taken := idOfName[t.name]; taken {
			return nil, hookonce.Permanent(fmt.Errorf(
				"artifacts %q and %q would both be named %q; put {{ .Artifact.Index }} in name", other, art.ID, t.name))
		}
		idOfName[t.name] = art.ID
		// A row is known by its artifact's id, which a provider may give to several files.
		if seen[art.ID]++; seen[art.ID] > 1 {
			t.ID = fmt.Sprint(art.ID, "#", seen[art.ID])
		}
		t.mark = files.MarkOf(a.Event.Source, a.Event.Key, t.ID)
		targets = append(targets, t)
	}
	return targets, nil
}

// target returns a target that still lacks its mark.
func (n namer) target(ctx context.Context, data nameData, art artifact, index int) (t target, err error) {
	t = target{artifact: art, index: index}
	t.nameFor = func(contentType string) (string, error) { return n.name(ctx, data, art, index, contentType) }
	t.name, err = t.nameFor("")
	return t, err
}

// name fills in the template. SeenType is the content type that a download has shown, or "".
func (n namer) name(ctx context.Context, data nameData, art artifact, index int, seenType string) (string, error) {
	data.Artifact = nameArtifact{
		ID:    art.idInName(),
		Ext:   cmp.Or(extOfType(seenType), art.ext()),
		Type:  escape(cmp.Or(art.Type, kindOf(cmp.Or(seenType, art.expectedType())))),
		Stage: escape(art.Stage),
		Index: index,
	}
	name, err := n.template.Render(ctx, data)
	if err != nil {
		return "", err
	}
	name = strings.TrimSpace(name) // A YAML block ends in a newline.
	if !validName(name) {
		return "", hookonce.Permanent(fmt.Errorf("artifact %q would be named %q, but a name %s", art.ID, name, nameRule))
	}
	return name, nil
}

// idInName returns .Artifact.ID. A made file's name keeps its folders, and its extension goes to .Artifact.Ext.
func (a artifact) idInName() string {
	if !a.isMade {
		return escape(a.ID)
	}
	stem := a.ID
	if a.urlExt() != "" {
		stem = strings.TrimSuffix(stem, path.Ext(stem))
	}
	segments := strings.Split(stem, "/")
	for i, segment := range segments {
		segments[i] = escape(segment)
	}
	return strings.Join(segments, "/")
}

// withSuffix returns the nth name to try for the file with this mark: name itself, and then
// name with a suffix before its extension. It must never change, or saved files would not be found.
func withSuffix(name, mark string, n int) string {
	if n == 0 {
		return name
	}
	dir, base := path.Split(name)
	ext := path.Ext(base)
	if !plainExt.MatchString(extOf(base)) {
		ext = ""
	}
	ending := fmt.Sprintf("-%.3x%s", sha256.Sum256(fmt.Append(nil, mark, n)), ext)
	stem := strings.TrimSuffix(base, ext)
	return dir + strings.ToValidUTF8(stem[:min(len(stem), maxSegment-len(ending))], "") + ending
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
