package settings

import "nbferry/notebook/wording"

// A Change gives new text for some of a Request's Fields, by their names. Empty text clears one.
type Change map[string]string

// Between returns the change that makes from into to.
func Between(from, to Request) Change {
	change := Change{}
	for _, field := range Fields {
		if text := field.Get(to); text != field.Get(from) {
			change[field.Name] = text
		}
	}
	return change
}

// Apply returns r with each text in the place of what r had, and of its rival.
func (c Change) Apply(r Request) (Request, error) {
	for _, field := range Fields {
		text, ok := c[field.Name]
		if !ok {
			continue
		}
		if err := field.Set(&r, text); err != nil {
			return r, wording.Errorf("--%s: %w", field.Name, err)
		}
		if rival, ok := FieldNamed(field.Rival); ok && text != "" && c[rival.Name] == "" {
			_ = rival.Set(&r, "")
		}
	}
	return r, r.Check()
}
