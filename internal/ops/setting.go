package ops

import (
	"context"

	"github.com/hookonce/hookonce/internal/store"
)

// Setting returns a value that nodes and commands share through the store, or "".
func (o Ops) Setting(ctx context.Context, name string) (string, error) {
	return read(ctx, o, func(v store.View) (string, error) { return v.Setting(name) })
}

// SetSetting stores a shared value.
func (o Ops) SetSetting(ctx context.Context, name, value string) error {
	return o.store.SetSetting(ctx, name, value)
}

// InitSetting stores a shared value unless there is one, and returns the one that stands.
func (o Ops) InitSetting(ctx context.Context, name, value string) (string, error) {
	if standing, err := o.Setting(ctx, name); standing != "" || err != nil {
		return standing, err
	}
	return o.store.InitSetting(ctx, name, value)
}
