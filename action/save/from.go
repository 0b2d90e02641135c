package save

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/event"
	"github.com/hookonce/hookonce/internal/setting"
)

// bodyPaths are the gjson paths of [Config.From].
type bodyPaths []string

var (
	// A condition, as in #(type=="video"), may hold any character.
	pathCondition = regexp.MustCompile(`#\(.*\)`)
	// otherSyntax matches what a template, a URL, a list or another path language has in it.
	otherSyntax = regexp.MustCompile(`[\[\]{},/$]|^\.|\.\.|\.$|^$|^header:`)
	notInID     = regexp.MustCompile(`[^\pL\pN_]+`)
)

func parseBodyPaths(texts []string) (bodyPaths, error) {
	var paths bodyPaths
	pathOfID := map[string]string{}
	for _, text := range texts {
		path := strings.TrimPrefix(strings.TrimSpace(text), "body:") // As a source's key is written.
		path = strings.TrimPrefix(path, "$.")
		if otherSyntax.MatchString(pathCondition.ReplaceAllString(path, "#")) {
			return nil, setting.Errorf("from",
				"%.60q is not a JSON path; write result.url, images.0.url or videos.#.url, or a list of such", text)
		}
		if other, taken := pathOfID[idOfPath(path)]; taken {
			return nil, setting.Errorf("from", "%q and %q would give their files the same id", other, path)
		}
		pathOfID[idOfPath(path)] = path
		paths = append(paths, path)
	}
	return paths, nil
}

// idOfPath turns "videos.#.url" into "videos-url". An id rests on its own path
// alone, so that adding a path renames no saved file.
func idOfPath(path string) string {
	return strings.Trim(notInID.ReplaceAllString(path, "-"), "-")
}

// A pathLister lists the URLs at some paths of the body.
type pathLister struct {
	paths    bodyPaths
	provider hookonce.ArtifactLister // It may be nil. If not, it knows which jobs have no result.
}

func (l pathLister) Artifacts(e hookonce.Event) (list []hookonce.Artifact, due bool, err error) {
	if l.provider != nil {
		if _, due, err := l.provider.Artifacts(e); err == nil && !due {
			return nil, false, nil
		}
	}
	body := event.Fields(e.ContentType, e.Body)
	if body == nil {
		return nil, false, errors.New("the body is not JSON, so from cannot be read in it")
	}
	for _, path := range l.paths {
		list, err = appendArtifacts(list, idOfPath(path), body.Get(path))
		if err != nil {
			return nil, false, fmt.Errorf("from names %s, but %w", path, err)
		}
	}
	return list, true, nil
}

// appendArtifacts appends the URL that value is, or each one that it lists.
func appendArtifacts(list []hookonce.Artifact, id string, value gjson.Result) (_ []hookonce.Artifact, err error) {
	switch {
	case value.IsArray():
		for i, member := range value.Array() {
			list, err = appendArtifacts(list, fmt.Sprint(id, "-", i), member)
			if err != nil {
				return nil, err
			}
		}
		return list, nil
	case value.IsObject():
		return nil, errors.New("there is an object there; name the field that holds its URL")
	case value.String() == "": // It is missing, null or empty.
		return list, nil
	}
	return append(list, hookonce.Artifact{ID: id, URL: value.String()}), nil
}
