package console

import (
	"net/http"

	"github.com/hookonce/hookonce/api"
)

// An auditList is the data of the page that lists who has changed what.
type auditList struct {
	api.AuditPage
	Newer, Older string
}

func (c console) audit(_ http.ResponseWriter, r *http.Request) (*view, error) {
	found, err := c.ops.Audit(r.Context(), api.AuditRequest{Cursor: r.FormValue("cursor")})
	data := auditList{AuditPage: found}
	data.Newer, data.Older = neighbours("audit", r.URL.Query(), found.NextCursor)
	return &view{name: "audit", Title: "Audit", Data: data}, err
}
