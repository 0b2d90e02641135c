package preview

import (
	"encoding/json"
	"slices"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/internal/saved"
	"github.com/hookonce/hookonce/internal/store/runs"
)

// filesOf returns the files of the steps that a task has done.
func filesOf(f hookonce.Flow, t runs.Task) (files []hookonce.File) {
	for _, s := range f.Steps {
		if output, isDone := t.Outputs[s.Name]; isDone && !slices.Contains(t.PassedOver, s.Name) {
			files = append(files, filesOfStep(s, output)...)
		}
	}
	return files
}

// filesOfStep gives a command or a worker one file of each type, since nobody knows what it would make.
func filesOfStep(s hookonce.Step, output json.RawMessage) (files []hookonce.File) {
	if _, isSave := s.Action.(saved.Saver); isSave {
		var listed struct{ Files []hookonce.File }
		_ = json.Unmarshal(output, &listed) // One that the user has given may have any form.
		files = listed.Files
	}
	if maker, ok := s.Action.(hookonce.FileMaker); ok && maker.FileSaver() != nil {
		for _, fileType := range []string{"image", "video", "audio", "model", "file"} {
			name := "made-up-" + fileType
			files = append(files, hookonce.File{ID: name, Type: fileType, URL: "https://link.invalid/" + s.Name + "/" + name})
		}
	}
	for i := range files {
		files[i].Step = s.Name
	}
	return files
}
