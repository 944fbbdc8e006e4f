package settings

import "maps"

// With returns both changes as one. The later takes the place of anything in c that it excludes.
func (c Change) With(later Change) Change {
	both := Change{}
	maps.Copy(both, c)
	for name, text := range later {
		if field, _ := FieldNamed(name); text != "" {
			delete(both, field.Excludes)
		}
	}
	maps.Copy(both, later)
	return both
}
