package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookonce/hookonce/api"
)

func (a *app) pause() *cobra.Command {
	var request api.PauseRequest
	cmd := &cobra.Command{
		Use:   "pause FLOW[/STEP] | --all",
		Short: "Start no more attempts of a flow or step",
		Long: `Start no more attempts of a flow or step, on any node, until resume. Events are
still accepted, the pause holds across restarts, and it uses up no retry window.`,
		RunE: a.withOperations(func(cmd *cobra.Command, o api.Operations, _ []string) error {
			result, err := o.Pause(cmd.Context(), request)
			if err != nil {
				return err
			}
			return a.printPaused(cmd, "Paused", result)
		}),
	}
	defineScope(cmd, &request.Scope, &request.All)
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) resume() *cobra.Command {
	var request api.ResumeRequest
	cmd := &cobra.Command{
		Use:   "resume FLOW[/STEP] | --all",
		Short: "Lift a pause",
		RunE: a.withOperations(func(cmd *cobra.Command, o api.Operations, _ []string) error {
			result, err := o.Resume(cmd.Context(), request)
			if err != nil {
				return err
			}
			message := "Resumed"
			if result.Lifted == 0 {
				message = "There was no pause on"
			}
			return a.printPaused(cmd, message, result)
		}),
	}
	defineScope(cmd, &request.Scope, &request.All)
	a.jsonFlag(cmd)
	return cmd
}

// defineScope makes cmd take FLOW, FLOW/STEP or --all.
func defineScope(cmd *cobra.Command, scope *api.Scope, all *bool) {
	cmd.Flags().BoolVar(all, "all", false, "every flow")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if *all && len(args) == 0 {
			return nil
		}
		if !*all && len(args) == 1 {
			scope.Flow, scope.Step, _ = strings.Cut(args[0], "/")
		}
		// Refuse "flow/" too: a script that lost its step's name must not act on the whole flow.
		if scope.Flow == "" || strings.HasSuffix(args[0], "/") {
			return usage("name one flow or FLOW/STEP, or give --all")
		}
		return nil
	}
}

// printPaused prints the result as JSON, or else the message followed by the scope.
func (a *app) printPaused(cmd *cobra.Command, message string, result api.Paused) error {
	if a.json {
		return printJSON(cmd.OutOrStdout(), result)
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s %s.\n", message, result.Scope)
	return err
}
