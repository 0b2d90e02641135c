package render

import (
	"fmt"

	"github.com/hookonce/hookonce"
)

// link returns the URL of the event's first file of a type that is no by-product. With a
// second argument it looks only at the files of that step.
func link(files []hookonce.File, args []value) (any, error) {
	for _, arg := range args {
		if arg.kind != textKind {
			return nil, fmt.Errorf(`%v is not a text; write link "video", or link "image" "STEP"`, arg)
		}
	}
	fileType := args[0].text
	wanted := fmt.Sprintf("file of the type %q", fileType)
	if len(args) > 1 {
		wanted += fmt.Sprintf(" from step %q", args[1].text)
	}

	err := fmt.Errorf("the event has no saved %s that is not a poster or other by-product", wanted)
	for _, f := range files {
		switch {
		case f.Type != fileType, f.Stage != "", len(args) > 1 && f.Step != args[1].text:
		case f.URL != "":
			return f.URL, nil
		case !f.RemovedAt.IsZero():
			err = fmt.Errorf("the event's %s has been removed", wanted)
		default:
			err = fmt.Errorf("the event's %s has no link; give step %q link or public_url, and replay the run", wanted, f.Step)
		}
	}
	return nil, err
}
