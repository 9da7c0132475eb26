package access

import (
	"fmt"
	"iter"
	"strings"
	"unicode"
)

// A MosquittoACL is the content of a Mosquitto acl_file, as grants.
type MosquittoACL struct {
	users     map[string]*Grants
	anonymous Grants
	patterns  Grants
}

// For returns what the file gives a user, or with "" an anonymous client.
func (acl *MosquittoACL) For(user string) Grants {
	own := &acl.anonymous
	if user != "" {
		if own = acl.users[user]; own == nil {
			own = &Grants{}
		}
	}
	return own.plus(acl.patterns)
}

// ParseMosquittoACL reads an acl_file. An error starts with the number of its line.
func ParseMosquittoACL(text string) (*MosquittoACL, error) {
	acl := &MosquittoACL{users: map[string]*Grants{}}
	current := &acl.anonymous
	placeholders := strings.NewReplacer("%u", namePlaceholder, "%c", clientPlaceholder)
	for number, line := range significantLines(text) {
		var err error
		switch word, rest := cutWord(line); {
		case word == "user" && rest != "":
			if acl.users[rest] == nil {
				acl.users[rest] = &Grants{}
			}
			current = acl.users[rest]
		case word == "topic":
			err = current.addMosquittoRule(rest)
		case word == "pattern":
			err = acl.patterns.addMosquittoRule(placeholders.Replace(rest))
		default:
			err = fmt.Errorf("expected `user NAME`, `topic ...` or `pattern ...`, not %q", line)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return acl, nil
}

func (g *Grants) addMosquittoRule(rule string) error {
	right, filter := cutWord(rule)
	if filter == "" {
		right, filter = "readwrite", rule
	}
	lists, known := map[string][]*[]string{
		"read":      {&g.Subscribe},
		"write":     {&g.Publish},
		"readwrite": {&g.Subscribe, &g.Publish},
		"deny":      {&g.DenySubscribe, &g.DenyPublish},
	}[right]
	if !known {
		return fmt.Errorf("expected read, write, readwrite or deny, not %q", right)
	}
	for _, list := range lists {
		*list = append(*list, filter)
	}
	return CheckGrant(filter)
}

// A MosquittoUser is a line of a Mosquitto password_file.
type MosquittoUser struct{ Name, PasswordHash string }

// ParseMosquittoPasswords reads a password_file. An error starts with the number of its line.
func ParseMosquittoPasswords(text string) ([]MosquittoUser, error) {
	var users []MosquittoUser
	seen := map[string]int{}
	for number, line := range significantLines(text) {
		name, hash, _ := strings.Cut(line, ":")
		name, hash = strings.TrimSpace(name), strings.TrimSpace(hash)
		if _, err := parseHash(hash); err != nil {
			return nil, fmt.Errorf("line %d: expected NAME:HASH, but %w", number, err)
		}
		if err := checkName(name); err != nil {
			return nil, fmt.Errorf("line %d: the name %w", number, err)
		}
		if earlier := seen[name]; earlier != 0 {
			return nil, fmt.Errorf("line %d: %q is also on line %d; keep one", number, name, earlier)
		}
		seen[name] = number
		users = append(users, MosquittoUser{name, hash})
	}
	return users, nil
}

// significantLines yields the lines that are not blank or comments, trimmed, with their numbers.
func significantLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, line := range strings.Split(text, "\n") {
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !yield(i+1, line) {
				return
			}
		}
	}
}

func cutWord(s string) (word, rest string) {
	if end := strings.IndexFunc(s, unicode.IsSpace); end >= 0 {
		return s[:end], strings.TrimSpace(s[end:])
	}
	return s, ""
}
