package store

import "strings"

// Tables lists every table of a store, each as the statement that inserts its rows.
var Tables = []*Bulk{
	table("events", `id bigint, source text, key text, type text, origin text, labels text,
		deliveries bigint, received_at bigint, last_delivery_at bigint, erased_at bigint`),
	table("bodies", `event_id bigint, stored_at bigint, content_type text, headers text, body bytea`),
	table("labels", `value text, name text, event_id bigint`),
	table("conflicts", `event_id bigint, type text, received_at bigint, deliveries bigint, body bytea`),
	table("runs", `event_id bigint, flow text, step text, state text, due_at bigint, since bigint, token bigint,
		problem text,
		attempts bigint, failures bigint, spent bigint, tried_at bigint, nonce text, outputs text,
		waits_for text, cutoffs bigint, passed_over text, grp text, turn bigint, worker text, reached text,
		turn_at bigint`),
	table("attempts", `event_id bigint, flow text, token bigint, step text, number bigint,
		started_at bigint, duration bigint, error text, outcome text, worker text`),
	table("deaths", `event_id bigint, flow text, token bigint`),
	table("turns", `flow text, grp text, turn bigint, event_id bigint`),
	table("skipped_leases", `group_hash text, ends_at bigint`),
	table("changes", `id text, verb text, state text, counted_at bigint, request text, plan text,
		runs bigint, runs_left bigint, changed bigint, passed_over text, actor text, audit_id text`),
	table("change_runs", `change_id text, event_id bigint, flow text, token bigint, state text, grp text`),
	table("run_history", `event_id bigint, flow text, change_id text, at bigint, verb text, step text, outputs text,
		actor text`),
	table("audit", `id text, at bigint, actor text, action text, selection text, changed bigint, log_at bigint`),
	table("blocks", `block bigint, first_at bigint, last_at bigint`),
	table("block_types", `block bigint, source text, type text`),
	table("block_totals", `block bigint, events bigint, duplicates bigint, conflicts bigint, runs bigint`),
	table("stale_blocks", `block bigint, nonce bigint`),
	table("step_tallies", `flow text, step text, minute bigint, done bigint, failed bigint, duration bigint`),
	table("spent_tickets", `id text, expires_at bigint`),
	table("expectations", `source text, id text, state text, created_at bigint, deadline bigint, check_at bigint,
		ended_at bigint, overdue_at bigint, event_id bigint, statuses text, labels text, context text,
		uid text, own_id bigint, flow text, key_prefix text, try bigint, reopened_at bigint, first_deadline bigint`),
	table("bindings", `event_id bigint, uid text, try bigint, ended_at bigint`),
	table("expectation_labels", `value text, created_at bigint, id text, source text, name text`),
	table("files", `id text, event_id bigint, flow text, step text, destination text, name_hash text, state text,
		due_at bigint, details text`),
	table("destinations", `id text, settings text, files bigint, bytes bigint, removing bigint`),
	table("pauses", `flow text, step text, since bigint, reason text`),
	table("nodes", `id text, started_at bigint, seen_at bigint, about text`),
	table("polls", `source text, holder text, held_until bigint, mark text, report text`),
	table("tallies", `minute bigint, kind text, count bigint`),
	table("rejections", `at bigint, source text, status bigint, cause text, sender text, count bigint`),
	table("secret_uses", `source text, fingerprint text, position bigint, matched_at bigint`),
	table("settings", `name text, value text`),
}

func table(name, columns string) *Bulk {
	b := &Bulk{Kind: Insert, Table: name}
	for column := range strings.SplitSeq(columns, ",") {
		words := strings.Fields(column)
		b.Columns = append(b.Columns, Column{Name: words[0], Type: ColumnType(words[1])})
	}
	return b
}

// ColumnNames returns the names of b's columns, with commas between them.
func (b *Bulk) ColumnNames() string {
	names := make([]string, len(b.Columns))
	for i, column := range b.Columns {
		names[i] = column.Name
	}
	return strings.Join(names, ", ")
}
