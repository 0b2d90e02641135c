package api_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/hookonce/hookonce/api"
)

// The same code works on a store: use the Operations of a hookonce.Inbox in place of the client.
func Example() {
	ctx := context.Background()
	var hookonce api.Operations = &api.Client{URL: "http://127.0.0.1:8081", Token: os.Getenv("HOOKONCE_ADMIN_TOKEN")}

	timedOut := api.Filter{State: api.Dead, Match: map[string]string{"error.code": "timeout"}}
	for event, err := range api.AllEvents(ctx, hookonce, timedOut) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.Key, event.Runs[0].Error)
	}

	report, err := hookonce.Retry(ctx, api.ChangeRequest{Filter: api.Filter{Keys: []string{"job_1"}}})
	switch {
	case errors.Is(err, api.ErrNotFound):
		fmt.Println("there is no such event")
	case err != nil:
		log.Fatal(err)
	default:
		fmt.Println("retried", report.Runs)
	}
}
