package secret

import (
	"context"
	"fmt"
	"log/slog"
)

// Guard returns a logger that writes to log, and the set of secrets that it hides. If
// log comes from Guard already, it is returned with its own set. So a server and its
// inbox share one, and each hides what the other has added.
func Guard(log *slog.Logger) (*slog.Logger, *Set) {
	if guarded, ok := log.Handler().(handler); ok {
		return log, guarded.secrets
	}
	secrets := new(Set)
	return slog.New(handler{Handler: log.Handler(), secrets: secrets}), secrets
}

type handler struct {
	slog.Handler
	secrets *Set
}

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	clean := slog.NewRecord(r.Time, r.Level, h.secrets.Hide(r.Message), r.PC)
	r.Attrs(func(attr slog.Attr) bool {
		clean.AddAttrs(h.hide(attr))
		return true
	})
	return h.Handler.Handle(ctx, clean)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return handler{Handler: h.Handler.WithAttrs(h.hideAll(attrs)), secrets: h.secrets}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{Handler: h.Handler.WithGroup(name), secrets: h.secrets}
}

// hide leaves an attribute its type, unless it holds a secret.
func (h handler) hide(attr slog.Attr) slog.Attr {
	value := attr.Value.Resolve()
	if value.Kind() == slog.KindGroup {
		return slog.GroupAttrs(attr.Key, h.hideAll(value.Group())...)
	}
	text := fmt.Sprint(value.Any())
	if clean := h.secrets.Hide(text); clean != text {
		return slog.String(attr.Key, clean)
	}
	return attr
}

func (h handler) hideAll(attrs []slog.Attr) []slog.Attr {
	clean := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		clean[i] = h.hide(attr)
	}
	return clean
}
