package history

import (
	"slices"
	"testing"
)

// sound returns a history with a crash in it and no violation. Key a came three
// times, and its first step was cut off once; c was refused, and is not stored.
func sound() History {
	return History{
		Steps: []string{"first", "second"},
		Deliveries: []Delivery{
			{"a", "a1", false}, {"a", "a2", true}, {"a", "a3", true},
			{"b", "b1", true},
			{"c", "c1", false},
		},
		Events: []Event{{
			Key: "a", Body: "a1", Deliveries: 3, State: "done",
			Outputs:  Outputs{"first": {"a", 2}, "second": {"a", 1}},
			Attempts: []Attempt{{"first", 1, false}, {"first", 2, true}, {"second", 1, true}},
		}, {
			Key: "b", Body: "b1", Deliveries: 1, State: "done",
			Outputs:  Outputs{"first": {"b", 1}, "second": {"b", 1}},
			Attempts: []Attempt{{"first", 1, true}, {"second", 1, true}},
		}},
		Effects: []Effect{
			{"a", "first", 1, "a/first", nil},
			{"a", "first", 2, "a/first", nil},
			{"a", "second", 1, "a/second", Outputs{"first": {"a", 2}}},
			{"b", "first", 1, "b/first", nil},
			{"b", "second", 1, "b/second", Outputs{"first": {"b", 1}}},
		},
		Waits: []Wait{{Key: "b", GotKey: "b", Outputs: Outputs{"first": {"b", 1}, "second": {"b", 1}}}},
	}
}

// failOver adds a key d that was acknowledged and begun on a primary, and that its replica never received.
func failOver(h *History) {
	h.Rollback.Start = Moment{Deliveries: len(h.Deliveries), Effects: len(h.Effects)}
	h.Deliveries = append(h.Deliveries, Delivery{"d", "d1", true})
	h.Effects = append(h.Effects, Effect{"d", "first", 1, "d/first", nil})
	h.Rollback.End = Moment{Deliveries: len(h.Deliveries), Effects: len(h.Effects)}
}

func TestWhatThePromisesAllowPasses(t *testing.T) {
	for name, change := range map[string]func(*History){
		"a step that was cut off repeats":      func(*History) {},
		"a refused delivery is not counted":    func(h *History) { h.Events[0].Body, h.Events[0].Deliveries = "a2", 2 },
		"an event was never acknowledged":      func(h *History) { h.Deliveries[3].Acknowledged = false },
		"a claim never reached its target":     func(h *History) { h.Effects = h.Effects[1:] },
		"a frozen node acts on its claim late": func(h *History) { slices.Reverse(h.Effects) },
		"a failover loses the last commits":    failOver,
	} {
		t.Run(name, func(t *testing.T) {
			h := sound()
			change(&h)
			if got := h.Check(); len(got) > 0 {
				t.Errorf("got %v", got)
			}
		})
	}
}

func TestEachKindOfViolationIsFound(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*History)
		key    string
		want   Kind
	}{
		"an acknowledged key is missing":    {func(h *History) { h.Deliveries[4].Acknowledged = true }, "c", Lost},
		"a duplicate hides a lost original": {func(h *History) { h.Events[0].Body, h.Events[0].Deliveries = "a3", 1 }, "a", Lost},
		"a key has two events":              {func(h *History) { h.Events = append(h.Events, h.Events[1]) }, "b", AcceptedTwice},
		"an event was never sent":           {func(h *History) { h.Deliveries = h.Deliveries[:3] }, "b", Invented},
		"a body is another key's":           {func(h *History) { h.Events[1].Body = "a1" }, "b", Invented},
		"a delivery is counted twice":       {func(h *History) { h.Events[1].Deliveries = 2 }, "b", Invented},
		"an event has no run":               {func(h *History) { h.Events[1].State = "" }, "b", Unfinished},
		"a run is stuck":                    {func(h *History) { h.Events[1].State = "running" }, "b", Unfinished},
		"a run is dead for no cause":        {func(h *History) { h.Events[1].State = "dead" }, "b", Unfinished},
		"a run ends before its last step":   {func(h *History) { h.Events[1].Attempts[1].Done = false }, "b", Unfinished},
		"a step is done without its effect": {func(h *History) { h.Effects = h.Effects[:4] }, "b", NotPerformed},
		"a step runs for a refused key": {
			func(h *History) { h.Effects = append(h.Effects, Effect{"c", "first", 1, "c/first", nil}) }, "c", Uncommitted},
		"a finished step is claimed": {
			func(h *History) { h.Events[1].Attempts = append(h.Events[1].Attempts, Attempt{"first", 2, false}) }, "b", ClaimedAgain},
		"a finished step runs unrecorded": {
			func(h *History) { h.Effects = append(h.Effects, Effect{"b", "first", 2, "b/first", nil}) }, "b", ClaimedAgain},
		"two nodes hold one claim":          {func(h *History) { h.Effects = append(h.Effects, h.Effects[3]) }, "b", SharedAttempt},
		"a late result is stored":           {func(h *History) { h.Events[0].Outputs["first"] = Output{"a", 1} }, "a", WrongOutput},
		"a late result is handed on":        {func(h *History) { h.Effects[2].Outputs["first"] = Output{"a", 1} }, "a", WrongOutput},
		"a step runs before its turn":       {func(h *History) { h.Effects[4].Outputs = nil }, "b", WrongOutput},
		"an idempotency key changes":        {func(h *History) { h.Effects[1].IdempotencyKey = "new" }, "a", IdempotencyKey},
		"two keys share an idempotency key": {func(h *History) { h.Effects[3].IdempotencyKey = "a/first" }, "b", IdempotencyKey},
		"so do two steps":                   {func(h *History) { h.Effects[4].IdempotencyKey = "b/first" }, "b", IdempotencyKey},

		"another job's output is stored":        {func(h *History) { h.Events[1].Outputs["second"] = Output{"a", 1} }, "b", ForeignOutput},
		"another job's output is handed on":     {func(h *History) { h.Effects[4].Outputs["first"] = Output{"a", 1} }, "b", ForeignOutput},
		"a wait gets another job's output":      {func(h *History) { h.Waits[0].Outputs["second"] = Output{"a", 1} }, "b", ForeignOutput},
		"a wait gets another job's event":       {func(h *History) { h.Waits[0].Key = "c" }, "c", ForeignEvent},
		"a failover loses what the replica had": {func(h *History) { h.Deliveries[4].Acknowledged = true; failOver(h) }, "c", Lost},
		"a lost job goes on after a failover": {
			func(h *History) {
				failOver(h)
				h.Effects = append(h.Effects, Effect{"d", "second", 1, "d/second", nil})
			}, "d", Uncommitted},
	} {
		t.Run(name, func(t *testing.T) {
			h := sound()
			c.change(&h)
			if got := h.Check(); len(got) != 1 || got[0].Kind != c.want || got[0].Key != c.key {
				t.Errorf("got %v, want only %s: %s", got, c.key, c.want)
			}
		})
	}
}

func TestCounts(t *testing.T) {
	if got, want := sound().Count(), (Counts{Sent: 5, Acknowledged: 3, Keys: 2, Repeated: 1}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
