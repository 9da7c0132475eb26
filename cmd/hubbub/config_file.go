package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/alecthomas/kong"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/hubbub-mq/hubbub/cmd/hubbub/server"
)

// A configFile is a parsed YAML file that remembers where everything stands.
type configFile struct {
	path    string
	root    ast.Node       // for lines, and for scalars as they were typed
	content map[string]any // with aliases resolved
	unused  []string       // settings that a flag or the environment outweighs
}

// readConfigFile takes no path for an empty file.
func readConfigFile(path string) (*configFile, error) {
	f := &configFile{path: path}
	if path == "" {
		return f, nil
	}
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ParseBytes(text, 0)
	if err != nil {
		return nil, f.syntaxError(err)
	}
	for _, doc := range parsed.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); directive || doc.Body == nil {
			continue
		}
		if f.root != nil {
			return nil, fmt.Errorf("%s:%d: a second YAML document starts here; remove the --- above it", path, lineOf(doc.Body))
		}
		f.root = doc.Body
		if err := yaml.NodeToValue(f.root, &f.content); err != nil {
			return nil, f.syntaxError(err)
		}
	}
	return f, nil
}

func (f *configFile) syntaxError(err error) error {
	if bad, ok := errors.AsType[yaml.Error](err); ok && bad.GetToken() != nil {
		return fmt.Errorf("%s:%d: %s; expected YAML lines such as `name: value`, indented by spaces", f.path, bad.GetToken().Position.Line, bad.GetMessage())
	}
	return fmt.Errorf("%s: %w", f.path, err)
}

// apply sets each flag that is not outweighed, and the declarations.
func (f *configFile) apply(flags []*kong.Flag, outweighed func(*kong.Flag) bool, config *server.Config) (mistakes server.Mistakes) {
	sections := map[string]*server.Declarations{"queues": &config.Queues, "channels": &config.Channels, "bridges": &config.Bridges}
	flags = slices.DeleteFunc(slices.Clone(flags), func(flag *kong.Flag) bool { return flag.Name == "config" })
	seen := map[string]bool{}
	for _, entry := range entries(f.root) {
		name, value := settingName(keyOf(entry)), f.content[keyOf(entry)]
		i := slices.IndexFunc(flags, func(flag *kong.Flag) bool { return flag.Name == name })
		var err error
		switch {
		case seen[name]:
			err = errors.New("it is set twice, once with - and once with _; keep one")
		case sections[name] != nil:
			*sections[name], err = declarations(value)
		case i < 0:
			err = unknownSetting(name, flags)
		case value == nil: // left empty
		case outweighed(flags[i]):
			f.unused = append(f.unused, name)
		default:
			err = f.set(flags[i], entry.Value, value)
		}
		if seen[name] = true; err != nil {
			mistakes = append(mistakes, server.Mistake{Setting: name, Err: err})
		}
	}
	return mistakes
}

// set hands a value to the flag's own parser, so that it means the same as on the command line.
func (f *configFile) set(flag *kong.Flag, node ast.Node, value any) error {
	text, err := flagText(flag, node, value)
	if err != nil {
		return err
	}
	if flag.Tag.Type == "path" && text != "" && !filepath.IsAbs(text) && text[0] != '~' {
		text = filepath.Join(filepath.Dir(f.path), text)
	}
	parsed := reflect.New(flag.Target.Type()).Elem()
	scanner := kong.ScanFromTokens(kong.Token{Type: kong.FlagValueToken, Value: text})
	if err := flag.Mapper.Decode(&kong.DecodeContext{Value: flag.Value, Scan: scanner}, parsed); err != nil {
		return err
	}
	flag.Apply(parsed)
	return nil
}

func flagText(flag *kong.Flag, node ast.Node, value any) (string, error) {
	switch value := value.(type) {
	case map[string]any:
		return "", errors.New("expected a value, not a section; if it starts with { or holds a colon, put it in quotes")
	case []any:
		if !flag.IsSlice() {
			return "", errors.New("expected one value, not a list; if it starts with [, put it in quotes")
		}
		items := make([]string, len(value))
		for i, item := range value {
			switch item.(type) {
			case nil, []any, map[string]any:
				return "", fmt.Errorf("item %d is not text; put a filter that starts with # or { in quotes", i+1)
			}
			items[i] = fmt.Sprint(item)
			if list, ok := node.(*ast.SequenceNode); ok {
				items[i] = asTyped(list.Values[i], item)
			}
		}
		return kong.JoinEscaped(items, flag.Tag.Sep), nil
	}
	return asTyped(node, value), nil
}

// asTyped keeps the zeros of a secret or a topic that YAML takes for a number.
func asTyped(node ast.Node, value any) string {
	switch node.(type) {
	case *ast.IntegerNode, *ast.FloatNode:
		return node.GetToken().Value
	}
	return fmt.Sprint(value)
}

func declarations(section any) (server.Declarations, error) {
	byName, ok := section.(map[string]any)
	if !ok && section != nil {
		return nil, errors.New("expected names, each with its settings indented below it, and no - in front")
	}
	declared := server.Declarations{}
	for name, settings := range byName {
		if settings == nil {
			settings = struct{}{}
		}
		var err error
		if declared[name], err = json.Marshal(settings); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return declared, nil
}

func unknownSetting(name string, flags []*kong.Flag) error {
	for _, known := range append([]string{"queues", "channels", "bridges"}, flagNames(flags)...) {
		if levenshtein.ComputeDistance(strings.ToLower(name), known) <= min(2, len(name)/4) {
			return fmt.Errorf("there is no such setting; did you mean %s?", known)
		}
	}
	return errors.New("there is no such setting; `hubbub serve --help` lists them")
}

func flagNames(flags []*kong.Flag) (names []string) {
	for _, flag := range flags {
		names = append(names, flag.Name)
	}
	return names
}

func settingName(key string) string { return strings.ReplaceAll(key, "_", "-") }
