// Package config turns flags, variables and hookonce.yaml into an inbox.
//
// It reads the file by hand and not into tagged structs, so that it can report
// every mistake at once, each with its line and what would be right.
package config

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/save"
	"github.com/hookonce/hookonce/internal/server/alert"
	"github.com/hookonce/hookonce/internal/store"
)

// Flags holds what the command line and its variables say. A zero field says
// nothing; any other beats the file.
type Flags struct {
	Config, DB, Listen string
	URL                string
	Admin, AdminURL    string
	TLSCert, TLSKey    string
	Grace              time.Duration
	Handover           string

	// The flow named "default".
	Save, Exec, Forward string
	Link                string
	Events              []string
	AllowPrivate        bool

	Reconcile bool
}

// Config is everything that a server needs to start.
type Config struct {
	File            string // The file or variable that was read, if any.
	DB, Listen      string
	URL             string // Where the world reaches Listen, without a final slash. Empty if it is not known.
	TLSCert, TLSKey string
	Grace           time.Duration
	Retention       time.Duration
	OutputRetention time.Duration
	Admin           Admin
	Alerts          *alert.Config // Nil if alerts are off.
	Sources         []Source
	Flows           []hookonce.Flow
	Folders         []string         // Where save steps write.
	Links           *save.LinkServer // Nil unless a step has links that Hookonce serves.
	Handover        string           // The Unix socket at which listeners pass to a successor, if any.
	Warnings        []string

	// StoreMustExist is set in the image when db is not, since nothing then says where a store would last.
	StoreMustExist bool

	// Shown holds the settings of each step, a line each, without secrets. Under
	// the name of a flow alone, it holds the conditions of its match.
	Shown map[store.Queue][]string

	flags       Flags
	hidden      hidden
	hasSettings bool    // The file has some.
	previous    *Config // The one that this replaces, while it is being read.
}

// Receiver returns the listener and the sources, which is all that a sender needs.
func Receiver(f Flags) (*Config, error) {
	r, top, err := open(f.Config)
	if err != nil {
		return nil, err
	}
	c := readReceiver(top, f, false)
	r.finish()
	r.check(c.Inbox())
	return c, r.err()
}

// Load returns the whole configuration, or an error with a line for each mistake.
func Load(f Flags) (*Config, error) { return loadAfter(nil, f) }

func loadAfter(previous *Config, f Flags) (*Config, error) {
	r, top, err := open(f.Config)
	if err != nil {
		return nil, err
	}
	c := readReceiver(top, f, true)
	c.flags = f
	c.previous = previous
	defer func() { c.previous = nil }()
	c.hasSettings = len(top.fields) > 0
	c.Handover = value{r: r, node: &node{}, name: "the socket"}.or("--handover", f.Handover).path()
	c.DB = readDB(top, f)
	c.StoreMustExist = inContainer() && f.DB == "" && !top.get("db").isSet()
	c.Grace = cmp.Or(f.Grace, top.get("grace").duration(), defaultGrace())
	c.readRetention(top.get("retention"))
	c.readFlows(top.get("flows"), f)
	c.readAdmin(top, f)
	c.checkReservedPaths(top)
	c.readAlerts(top.get("alerts"))
	top.done()
	r.finish()
	r.check(c.Inbox())
	c.hidden = r.hidden
	c.hideInShown()
	c.Warnings = inOrder(r.warnings)
	return c, r.err()
}

func readReceiver(top *section, f Flags, withReconcile bool) *Config {
	c := &Config{File: top.r.file}
	c.Listen = readListen(top.get("listen").or("--listen", f.Listen))
	c.URL = readPublicURL(top, f)

	tls := top.get("tls").section()
	cert := tls.get("cert").or("--tls-cert", f.TLSCert)
	key := tls.get("key").or("--tls-key", f.TLSKey)
	c.TLSCert = cert.path()
	c.TLSKey = key.path()
	if cert.isSet() && !key.isSet() {
		cert.fail("a TLS certificate needs its key too")
	} else if key.isSet() && !cert.isSet() {
		key.fail("a TLS key needs its certificate too")
	}
	tls.done()

	c.readSources(top.get("sources"), f, withReconcile)
	return c
}

func readPublicURL(top *section, f Flags) string {
	return readURL(top.get("url").or("--url", f.URL),
		"write where the world reaches this server, such as https://hooks.example.com")
}

var hostName = regexp.MustCompile(`^[\w.-]*$`)

// address reads where to listen. A port alone means every interface.
func address(text string) (string, error) {
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, port, errSplit := net.SplitHostPort(text)
	_, errPort := strconv.ParseUint(port, 10, 16)
	_, errIP := netip.ParseAddr(host)
	if errSplit != nil || errPort != nil || errIP != nil && !hostName.MatchString(host) {
		return "", errors.New(`write an address such as ":8080" or "127.0.0.1:8080"`)
	}
	return text, nil
}
