package notebook

import (
	"slices"
	"strings"
)

// A Note is something that a job did or found, which the user should know of and which does not end it.
type Note struct {
	Kind NoteKind `json:"kind"`
	// Subjects are the packages or files that it is about, if any.
	Subjects []string `json:"subjects"`
}

// NoteKind is the stable name of a Note.
type NoteKind string

// The kinds of Note.
const (
	NoteAddedWins    NoteKind = "added-package-wins"    // a later %pip install is used in the place of the profile's package
	NoteAddedDamaged NoteKind = "added-package-damaged" // one has lost files, and could not be installed again
	NoteOutOfReach   NoteKind = "source-out-of-reach"   // a package's source could not be asked for changes
	NotePlainJupyter NoteKind = "plain-jupyter"         // Jupyter started only without the user's settings and packages
	NoteOwnLast      NoteKind = "own-packages-last"     // a kernel started only with ~/.local and PYTHONPATH last

	NoteOutputKept    NoteKind = "output-kept"    // output that had no place in its notebook is in this file
	NoteOutputUnsaved NoteKind = "output-unsaved" // this notebook's output could not be written anywhere
	NoteEditsMoved    NoteKind = "edits-moved"    // what the user had changed in a replaced environment went to this folder
	NoteFilesKept     NoteKind = "files-kept"     // what the job saved in a temporary or stand-in folder is in this one
	NoteFilesNotKept  NoteKind = "files-not-kept" // edits to a fresh environment fitted nowhere, and were left in this NODE:FOLDER
)

// NoteKinds lists them all.
var NoteKinds = []NoteKind{
	NoteAddedWins, NoteAddedDamaged, NoteOutOfReach, NotePlainJupyter, NoteOwnLast, NoteOutputKept, NoteOutputUnsaved, NoteEditsMoved, NoteFilesKept,
	NoteFilesNotKept,
}

// OutlastsJob reports whether the note is about the user's work, and so still matters when the job is over.
func (k NoteKind) OutlastsJob() bool {
	return k == NoteOutputKept || k == NoteOutputUnsaved || k == NoteEditsMoved || k == NoteFilesKept || k == NoteFilesNotKept
}

const maxNoteSubjects = 10

// readNotes gathers KIND=SUBJECT lines into one Note for each kind. Later releases may add kinds.
func readNotes(text string) (notes []Note) {
	for _, kind := range NoteKinds {
		note, found := Note{Kind: kind}, false
		for line := range strings.Lines(text) {
			subject, is := strings.CutPrefix(line, string(kind)+"=")
			found, subject = found || is, oneLine(subject)
			if is && subject != "" && !slices.Contains(note.Subjects, subject) && len(note.Subjects) < maxNoteSubjects {
				note.Subjects = append(note.Subjects, subject)
			}
		}
		if found {
			notes = append(notes, note)
		}
	}
	return notes
}
