package runs

// A Capacity tells a lease, as late as possible, how many runs its caller can start.
//
// A lease waits for a commit, fetches its candidates in one round trip, and leases them in the
// next. Short steps end meanwhile, and their slots would be idle until the next lease. So it
// fetches extra candidates, as many as slots came free during the last fetch, and then leases
// as many as there are free slots. A Capacity serves one lease at a time.
type Capacity struct {
	// Free returns how many runs the caller could start now. It must not block.
	Free func() int
	// Granted is the most runs that the last lease could take. If it took fewer, no more were due.
	Granted int

	freeBeforeFetch  int
	freedDuringFetch int
}

// toFetch returns how many candidates to fetch.
func (c *Capacity) toFetch() int {
	c.freeBeforeFetch = c.Free()
	// Fetch a few more than that: an idle slot costs more than an unused row.
	return c.freeBeforeFetch + c.freedDuringFetch + c.freedDuringFetch/4
}

// toLease returns how many of the fetched candidates to lease.
func (c *Capacity) toLease(fetched int) int {
	free := c.Free()
	c.freedDuringFetch = max(free-c.freeBeforeFetch, 0)
	c.Granted = min(free, fetched)
	return c.Granted
}
