package config

import (
	osexec "os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hookonce/hookonce"
	"github.com/hookonce/hookonce/action/exec"
	"github.com/hookonce/hookonce/internal/setting"
)

// commandShell reads a command that is given as a string.
const commandShell = "/bin/sh"

func readExec(in *section, ctx stepContext) builder {
	command := in.need("command", "[./work.sh]")
	c := exec.Config{Envelope: wantsEnvelope(in)}
	if in.flag == "" {
		c.Dir = in.r.dir()
	}
	c.Command = readCommand(command, c.Dir)

	var ownEnv []string
	for _, entry := range in.get("env").entries() {
		text := entry.string()
		ownEnv = append(ownEnv, entry.name+"="+text)
		entry.hideVariables() // A secret for this command is not for the others.
		entry.hideTokens()
		warnOfUnreadTemplate(entry, text)
		warnOfBareVariable(entry)
	}
	newSaver := readOwnFiles(in.get("save"), ctx)
	return func() (hookonce.Action, error) {
		c.Save = newSaver()
		if !command.isSet() {
			return nil, nil
		}
		c.Env = append(in.r.hidden.environ(), ownEnv...)
		action, err := exec.New(c)
		if checker, ok := action.(setting.Checker); ok {
			if cause := checker.Check(); cause != nil {
				command.warn("%v", cause)
			}
		}
		return action, err
	}
}

// readCommand returns a program and its arguments. What would make the command fail
// is only a warning, since its files may arrive later, and events can wait for them.
func readCommand(command value, dir string) (words []string) {
	for _, word := range command.each() {
		text := word.literal() // ${NAME} is left for a shell to expand.
		words = append(words, text)
		warnOfUnreadTemplate(word, text)
	}
	if len(words) == 0 || words[0] == "" {
		return words
	}
	if command.kind == scalar {
		if _, err := osexec.LookPath(commandShell); err != nil {
			command.warn("a command in a string needs %s, and this machine has none; "+
				"write it as a list, such as [./work, --fast]", commandShell)
		}
		return []string{commandShell, "-c", command.text}
	}

	program := words[0]
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = dir + "/" + program
	}
	if _, err := osexec.LookPath(program); err != nil {
		command.warn("%q is not a program that can be run here; "+
			"a list is a program and its arguments, and a string is read by the shell", words[0])
	}
	if !slices.ContainsFunc(words, shellName.MatchString) {
		for _, name := range anyVariable.FindAllString(strings.Join(words, " "), -1) {
			command.warn("no shell reads a list, so %s is passed as text; write the command as a string", name)
		}
	}
	return words
}

var (
	looksLikeTemplate = regexp.MustCompile(`(?s)\{\{.*\}\}`)
	shellName         = regexp.MustCompile(`(^|/)(a|ba|da|k|z)?sh$`)
	anyVariable       = regexp.MustCompile(`\$\{[A-Za-z_]\w*\}|\$[A-Z][A-Z0-9_]{2,}\b`)
	bareVariable      = regexp.MustCompile(`(?:^|[\s:=/])\$[A-Z][A-Z0-9_]{2,}(?:$|[\s:/@&?])`)
)

// warnOfUnreadTemplate does not refuse the braces, because they may be meant for the
// program, as in docker ps --format '{{.Names}}'.
func warnOfUnreadTemplate(v value, text string) {
	if looksLikeTemplate.MatchString(text) {
		v.warn("%s is not a template, so {{ … }} is passed as text; "+
			"a command finds the event on its input, and its key in $HOOKONCE_KEY", v.name)
	}
}

// warnOfBareVariable does not quote the name, which may be a password that starts with $.
func warnOfBareVariable(v value) {
	if bareVariable.MatchString(v.text) {
		v.warn("%s has a $NAME, which is passed as text; write ${NAME} for a variable", v.name)
	}
}
