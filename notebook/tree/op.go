package tree

// A Verb tells what an Op does.
type Verb string

// The Verbs. Those that read a file fail with Changed unless it has the Entry's size and time throughout.
// Those that give something a name fail with Changed unless what has that name is Over.
const (
	// Read gives the block of a file that begins at Offset, and Sums the sums of all its blocks.
	Read Verb = "read"
	Sums Verb = "sums"
	// Put makes a folder, a link, or a file that holds Data. It gives the new Stamp. A folder that is there already will do.
	Put Verb = "put"
	// Begin makes the partial file for a larger one, and gives the sums of the blocks that it has from an earlier try.
	// Write puts Data into it at Offset. Commit gives it its name if it has the Entry's Sum, and Discard removes it.
	Begin   Verb = "begin"
	Write   Verb = "write"
	Commit  Verb = "commit"
	Discard Verb = "discard"
	// SetTime gives a folder the Entry's time.
	SetTime Verb = "set-time"
	// MakeAll makes Root, and the folders above it.
	MakeAll Verb = "make-all"
	// Rename moves Over to the Entry's Target, which must be free, and makes the folders above that. Any Over will do where it is Absent.
	Rename Verb = "rename"
	// Delete removes a file, a link, or a folder with all that is in it.
	Delete Verb = "delete"
)

// An Op is one operation on the Entry's Path under Root.
type Op struct {
	Verb Verb
	Root string
	// Entry's Mode is limited by the umask, unless the file replaces another.
	Entry
	// Over is what has the name now. Its Sum, if it has one, is checked too.
	Over   Entry
	Offset int64
	Data   []byte
	// Durable has a file on the disk before it gets its name. One that is large, or replaces another, always is.
	Durable bool
}

// A Result is what came of an Op.
type Result struct {
	Failure *Failure
	Stamp   Stamp
	Data    []byte
}

// A Failure is why one file could not be read or written.
type Failure struct {
	Cause Cause
	// Detail is the system's own words.
	Detail string
}

// A Cause is the kind of a Failure.
type Cause string

// The Causes.
const (
	Changed Cause = "changed"
	Missing Cause = "missing"
	Denied  Cause = "denied"
	Full    Cause = "full"
	// InTheWay is something else that has the name, and SameName something whose name the file system takes for this one.
	InTheWay Cause = "in-the-way"
	SameName Cause = "same-name"
	BadName  Cause = "bad-name"
	NoLinks  Cause = "no-links"
	// InUse is a file on this computer that another program keeps open.
	InUse Cause = "in-use"
	// NotAFile is for what is Special.
	NotAFile Cause = "special"
	Unknown  Cause = "unknown"
)

func (f *Failure) Error() string { return string(f.Cause) + ": " + f.Detail }

// Has reports whether there is a failure with that cause.
func (f *Failure) Has(cause Cause) bool { return f != nil && f.Cause == cause }
