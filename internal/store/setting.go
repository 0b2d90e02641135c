package store

import "context"

// Setting returns a value that nodes and commands share through the store, or "" if there is none.
func (v View) Setting(name string) (value string, err error) {
	_, err = Get(v, `SELECT value FROM settings WHERE name = ?`, []any{name}, &value)
	return value, err
}

const upsertSetting = `INSERT INTO settings (name, value) VALUES (?, ?)
	ON CONFLICT (name) DO UPDATE SET value = excluded.value`

// SetSetting stores a shared value.
func (t *Txn) SetSetting(name, value string) error {
	_, err := t.Exec(upsertSetting, name, value)
	return err
}

// DeleteSetting removes a setting if it still has the given value.
func (t *Txn) DeleteSetting(name, value string) error {
	_, err := t.Exec(`DELETE FROM settings WHERE name = ? AND value = ?`, name, value)
	return err
}

// SetSetting stores a shared value.
func (s *Store) SetSetting(ctx context.Context, name, value string) error {
	return s.Write(ctx, func(t *Txn) error { return t.SetSetting(name, value) })
}

// InitSetting stores a shared value unless there is one already, and returns the one that the store then has.
func (s *Store) InitSetting(ctx context.Context, name, value string) (stored string, err error) {
	err = s.Write(ctx, func(t *Txn) error {
		if _, err := t.Exec(upsertSetting+` WHERE settings.value = ''`, name, value); err != nil {
			return err
		}
		stored, err = t.Setting(name)
		return err
	})
	return stored, err
}
