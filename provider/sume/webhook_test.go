package sume_test

import (
	"reflect"
	"testing"

	"github.com/hookonce/hookonce/provider/sume"
)

func TestParseReadsWhatSumeSends(t *testing.T) {
	for body, want := range map[string]sume.Webhook{
		`{"event":"job.completed","request_id":"job_1","job_id":"job_1","status":"OK","payload":{"artifacts":[
			{"id":"artf_1","type":"video","url":"https://media.example/v.mp4","content_type":"video/mp4","size_bytes":5,
			 "checksum_sha256":"2cf2","width":16,"height":9,"duration_ms":1500.5,"visibility":"public_by_link"},
			{"id":"artf_2","stage":"poster","content_type":null,"size_bytes":null,"checksum_sha256":null,"width":null}]}}`: {
			Event: sume.JobCompleted, RequestID: "job_1", JobID: "job_1", Status: "OK",
			Payload: sume.Result{Artifacts: []sume.Artifact{
				{
					ID: "artf_1", Type: "video", URL: "https://media.example/v.mp4", ContentType: "video/mp4",
					SizeBytes: 5, SHA256: "2cf2", Width: 16, Height: 9, DurationMS: 1500.5,
				},
				{ID: "artf_2", Stage: "poster"},
			}},
		},
		`{"event":"job.failed","job_id":"job_2","status":"ERROR","error":{"code":"c","message":"Input too small.","category":"k",
			"stage":"s","retryable":true,"retry_after_seconds":null,"public_reason":"r","next_action":"fix_input","details":{}}}`: {
			Event: sume.JobFailed, JobID: "job_2", Status: "ERROR",
			Error: &sume.JobError{Code: "c", Message: "Input too small.", Category: "k", Stage: "s", Retryable: true, PublicReason: "r", NextAction: "fix_input"},
		},
		`{"payload":{"artifacts":[{"id":7,"size_bytes":5.0,"width":"16"},{"size_bytes":"5","height":true,"duration_ms":"1.5"}]},"error":"Oops."}`: {
			Payload: sume.Result{Artifacts: []sume.Artifact{{ID: "7", SizeBytes: 5, Width: 16}, {SizeBytes: 5, DurationMS: 1.5}}},
			Error:   &sume.JobError{Message: "Oops."},
		},
		`{"event":"job.canceled","job_id":null,"payload":null,"error":null}`: {Event: sume.JobCanceled},
		"\uFEFF" + `{"job_id":42,"request_id":43}`:                           {JobID: "42", RequestID: "43"},
	} {
		if got, err := sume.Parse([]byte(body)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\ngot  %+v, %v\nwant %+v", body, got, err, want)
		}
	}
}

func TestParseRefusesWhatIsNoWebhook(t *testing.T) {
	for _, body := range []string{``, `hello`, `null`, `[]`, `"text"`, `{"payload":{"artifacts":7}}`} {
		if got, err := sume.Parse([]byte(body)); err == nil {
			t.Errorf("%q gave %+v", body, got)
		}
	}
}
