package admin

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/hookonce/hookonce/internal/caller"
	"github.com/hookonce/hookonce/internal/login"
)

// SetOperators replaces the operators. Those that are no longer among them are shut out of this
// node at once, and of all others through the store. After an error, calling it again does the rest.
func (g *Guard) SetOperators(ctx context.Context, operators []login.Operator) (err error) {
	g.operators.Store(&operators)
	g.granting.Lock()
	defer g.granting.Unlock()
	stillGranted := slices.Clone(operators)
	for _, o := range g.granted {
		if slices.Contains(operators, o) {
			continue
		}
		if failed := g.Ops.SetSetting(ctx, o.GrantSetting(), ""); failed != nil {
			stillGranted = append(stillGranted, o)
			err = errors.Join(err, failed)
		}
	}
	g.granted = stillGranted
	for _, o := range operators {
		_, failed := g.Ops.InitSetting(ctx, o.GrantSetting(), rand.Text())
		err = errors.Join(err, failed)
	}
	return err
}

// findOperator returns the operator that is wanted, as a caller.
// It is nobody if there is none, or if its grant is revoked.
func (g *Guard) findOperator(ctx context.Context, wanted func(login.Operator) bool) (caller.Caller, error) {
	operators := *g.operators.Load()
	i := slices.IndexFunc(operators, wanted)
	if i < 0 {
		return nobody, nil
	}
	o := operators[i]
	grant, err := g.Ops.Setting(ctx, o.GrantSetting())
	if err != nil || grant == "" {
		return nobody, err
	}
	return caller.Caller{Name: o.Name, ReadOnly: o.ReadOnly, Grant: grant}, nil
}
