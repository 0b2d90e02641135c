package api

import "time"

// An AuditRequest asks for one page of the audit.
type AuditRequest struct {
	// Since selects the entries of that time or later.
	Since time.Time `json:"since,omitzero"`
	// Cursor is the next cursor of the page before, and is empty for the first page.
	Cursor string `json:"cursor,omitempty" api:"empty"`
}

// An AuditPage holds up to 100 entries of the audit.
type AuditPage struct {
	Entries []AuditEntry `json:"entries"`
	// NextCursor asks for the next page, and is empty on the last.
	NextCursor string `json:"next_cursor,omitempty"`
}

// An AuditEntry records something that someone did. It holds nothing that an erasure would have to remove.
type AuditEntry struct {
	At time.Time `json:"at"`
	// By is the name of an operator, admin for the admin token, or user@host for a process that has the store.
	By     string      `json:"by"`
	Action AuditAction `json:"action"`
	// Keys holds up to 100 of the keys that were named or, for an erasure, of the events that it selected.
	Keys []string `json:"keys,omitempty"`
	// MoreKeys counts the keys that are left out.
	MoreKeys int `json:"more_keys,omitempty"`
	// Filters names the filters that were given, without their values.
	Filters []string `json:"filters,omitempty"`
	Source  string   `json:"source,omitempty"`
	Flow    string   `json:"flow,omitempty"`
	Step    string   `json:"step,omitempty"`
	// Changed counts runs, pauses, imported keys, or erased events and expectations. It rises while a change goes on.
	Changed int `json:"changed"`
}

// An AuditAction is a kind of thing that the audit records.
type AuditAction string

// The actions that are recorded.
const (
	AuditRetry  AuditAction = "retry"
	AuditReplay AuditAction = "replay"
	AuditSkip   AuditAction = "skip"
	AuditPause  AuditAction = "pause"
	AuditResume AuditAction = "resume"
	AuditErase  AuditAction = "erase"
	AuditImport AuditAction = "import"
	AuditBackup AuditAction = "backup"
	AuditReload AuditAction = "reload"
	AuditLogin  AuditAction = "login"
)
