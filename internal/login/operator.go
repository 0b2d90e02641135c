package login

import "strconv"

// An Operator is a named token.
type Operator struct {
	Name     string
	Token    string
	ReadOnly bool
}

// GrantSetting names the setting that holds the operator's grant: a random text that a node
// stores when it gains the token, and removes when it loses it. The token works only while
// there is a grant, and its tickets only while that is the one they were issued under. So
// one node's reload shuts the operator out of all nodes, and no old session ever comes back.
func (o Operator) GrantSetting() string {
	return "admin_grant_" + Signer(o.Token).Sign("grant "+strconv.FormatBool(o.ReadOnly)+" "+o.Name)
}
