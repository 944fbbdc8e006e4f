package session

import (
	"nbferry/app/internal/i18n"
	"nbferry/app/internal/profileio"
)

// SpellPath says what a path of a class profile means for students, and then who can read it. The second may be empty.
func SpellPath(p profileio.Path) (meaning, access string) {
	id := i18n.ID("own")
	switch {
	case p.Shared && p.Field == "dir":
		id = "shared-folder"
	case p.Shared && p.Field == "handout":
		id = "handout"
	case p.Shared:
		id = "shared"
	case p.Exported == "":
		id = "usual"
	case p.Field == "dir":
		id = "own-folder"
	case p.Field != "setup":
		id = "own-needed"
	}
	meaning = i18n.With("class.path."+id, i18n.Args{"Path": p.Exported})
	if p.Access != "" {
		access = i18n.With("class.access."+i18n.ID(p.Access), i18n.Args{"Subject": p.Obstacle})
	}
	return meaning, access
}
