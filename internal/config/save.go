package config

import (
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/save"
)

// bucketKeyVariables hold a bucket's keys, which commands must not inherit.
var bucketKeyVariables = []string{
	"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY",
	"AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN",
}

func readSave(in *section, ctx stepContext) builder {
	c := readDestination(in, ctx)
	c.AllowPrivate = in.get("allow_private").bool()
	c.AllowEmpty = in.get("allow_empty").bool()
	c.Refetch = ctx.source.refetch()
	for _, path := range in.get("from").each() {
		c.From = append(c.From, path.string())
	}
	c.Headers = map[string]map[string]string{}
	for _, host := range in.get("headers").entries() {
		c.Headers[host.name] = map[string]string{}
		for _, header := range host.entries() {
			c.Headers[host.name][header.name] = header.secret()
			header.hideTokens()
			warnOfBareVariable(header)
		}
	}
	return func() (hookonce.Action, error) { return save.New(c) }
}

// readOwnFiles reads the save of a step that makes files itself. What it returns makes
// the saver, or nil if there is no save or it has a mistake.
func readOwnFiles(v value, ctx stepContext) func() hookonce.FileSaver {
	if !v.isSet() {
		return func() hookonce.FileSaver { return nil }
	}
	in := v.shorthand("to").section()
	c := readDestination(in, ctx)
	in.done()
	return func() hookonce.FileSaver {
		saver, err := save.NewSaver(c)
		in.blame(err)
		return saver
	}
}

// readDestination reads the settings of save that say where files go, and for how long.
func readDestination(in *section, ctx stepContext) save.Config {
	to := in.need("to", "./artifacts")
	link := in.get("link")
	if in.flag == "--save" {
		link = link.or("--link", ctx.config.flags.Link)
	}
	c := save.Config{
		To:        to.path(),
		Name:      in.get("name").template(ctx, "a path"),
		Overwrite: in.get("overwrite").bool(),
		Keep:      in.get("keep").duration(),
		Link:      link.duration(),
		PublicURL: in.get("public_url").string(),
		Endpoint:  in.get("endpoint").string(),
		Region:    in.get("region").string(),
		MaxSize:   in.get("max_size").size(),
		Stall:     in.get("stall").duration(),
	}
	if pathStyle := in.get("path_style"); pathStyle.isSet() {
		c.PathStyle = new(pathStyle.bool())
	}

	isBucket := strings.HasPrefix(strings.ToLower(c.To), "s3://")
	if isBucket {
		in.r.hidden.names = append(in.r.hidden.names, bucketKeyVariables...)
	} else {
		ctx.config.Folders = append(ctx.config.Folders, c.To)
	}
	if c.Link > 0 && (!isBucket || ctx.config.URL != "") {
		c.LinkServer = ctx.config.linkServer(link)
	}
	return c
}
