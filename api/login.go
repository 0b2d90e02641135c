package api

import "time"

// A LoginRequest asks for a link that logs in to the console.
type LoginRequest struct {
	// Lifetime is how long the link may wait to be used, up to a day. The default is 15 minutes.
	Lifetime time.Duration `json:"lifetime,omitempty" api:"positive"`
}

// A LoginLink starts one session, with the name and the rights of whoever asked for it.
type LoginLink struct {
	// URL starts with the console's URL as the server knows it.
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

// A GeneratedToken is the admin token of servers that were given none.
type GeneratedToken struct {
	Token string `json:"token"`
}
