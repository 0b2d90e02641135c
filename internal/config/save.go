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
	link := in.get("link")
	if in.flag == "--save" {
		link = link.or("--link", ctx.config.flags.Link)
	}
	c := save.Config{
		To:           in.need("to", "./artifacts").path(),
		Name:         in.get("name").template(ctx, "a path"),
		Headers:      map[string]map[string]string{},
		Link:         link.duration(),
		PublicURL:    in.get("public_url").string(),
		Endpoint:     in.get("endpoint").string(),
		Region:       in.get("region").string(),
		AllowPrivate: in.get("allow_private").bool(),
		AllowEmpty:   in.get("allow_empty").bool(),
		MaxSize:      in.get("max_size").size(),
		Stall:        in.get("stall").duration(),
		Refetch:      ctx.source.refetch(),
	}
	for _, path := range in.get("from").each() {
		c.From = append(c.From, path.string())
	}
	for _, host := range in.get("headers").entries() {
		c.Headers[host.name] = map[string]string{}
		for _, header := range host.entries() {
			c.Headers[host.name][header.name] = header.secret()
			warnOfBareVariable(header)
		}
	}
	if pathStyle := in.get("path_style"); pathStyle.isSet() {
		c.PathStyle = new(pathStyle.bool())
	}

	if strings.HasPrefix(strings.ToLower(c.To), "s3://") {
		in.r.hidden.names = append(in.r.hidden.names, bucketKeyVariables...)
	} else {
		ctx.config.Folders = append(ctx.config.Folders, c.To)
		if c.Link > 0 {
			c.LinkServer = ctx.config.linkServer(link)
		}
	}
	return func() (hookonce.Action, error) { return save.New(c) }
}
