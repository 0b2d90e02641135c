package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseEmptyValues returns an error for each argument or flag that was given with no value. That is
// usually a shell variable that is not set, and a command that ignored it would act on too much.
func refuseEmptyValues(cmd *cobra.Command, args []string) (err error) {
	for i, arg := range args {
		if strings.TrimSpace(arg) == "" {
			err = errors.Join(err, fmt.Errorf("argument %d is empty", i+1))
		}
	}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if f.Value.Type() == "string" && strings.TrimSpace(f.Value.String()) == "" && !mayBeEmpty(f) {
			err = errors.Join(err, fmt.Errorf("--%s is empty; give it a value, or leave it out", f.Name))
		}
	})
	return err
}

// mayBeEmpty reports whether an empty value is a choice for a flag.
func mayBeEmpty(f *pflag.Flag) bool {
	switch f.Name {
	case "conflict": // A delivery may have no type.
		return true
	case "db", "config", "server": // These choose the store.
		return false
	default: // A setting of serve is off when it is empty, as its variable is.
		return f.Annotations[variableAnnotation] != nil
	}
}
