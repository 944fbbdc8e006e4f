package settings

import "slices"

type entry interface {
	name() string
	Check() error
	// These two are whole sentences, since in some languages their grammar depends on the noun.
	wrapError(err error) error
	nameTakenError() error
}

func index[E entry](list []E, name string) int {
	return slices.IndexFunc(list, func(e E) bool { return sameName(e.name(), name) })
}

func find[E entry](list []E, name string) (found E, ok bool) {
	if i := index(list, name); i >= 0 {
		return list[i], true
	}
	return found, false
}

func add[E entry](list *[]E, e E) error {
	if old, taken := find(*list, e.name()); taken {
		return old.nameTakenError()
	}
	return put(list, e)
}

func put[E entry](list *[]E, e E) error {
	if err := e.Check(); err != nil {
		return err
	}
	if i := index(*list, e.name()); i >= 0 {
		(*list)[i] = e
	} else {
		*list = append(*list, e)
	}
	return nil
}

func remove[E entry](list *[]E, name string) bool {
	i := index(*list, name)
	if i >= 0 {
		*list = slices.Delete(*list, i, i+1)
	}
	return i >= 0
}

func namesOf[E entry](list []E) (names []string) {
	for _, e := range list {
		names = append(names, e.name())
	}
	return names
}

func checkAll[E entry](list []E) error {
	seen := make(map[string]bool, len(list))
	for _, e := range list {
		if err := e.Check(); err != nil {
			return e.wrapError(err)
		}
		if seen[foldName(e.name())] {
			return e.nameTakenError()
		}
		seen[foldName(e.name())] = true
	}
	return nil
}
