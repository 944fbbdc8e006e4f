package model

import (
	"context"

	"nbferry/notebook"
)

// The Calls about a course.
const (
	HandOut      Call = "hand out"
	LookAtCourse Call = "look at a course"
)

func (s site) HandOut(ctx context.Context, q notebook.CourseQuery) (notebook.Course, error) {
	call := HandOut
	if q.Session == "" {
		call = LookAtCourse
	}
	return ask(ctx, s.conn, call, func() (notebook.Course, error) { return s.rules.Course, nil })
}

// ReadCourseFile finds a course's files among the Rules' under its source's name.
func (s site) ReadCourseFile(ctx context.Context, source notebook.HandoutSource, name string) ([]byte, error) {
	return s.ReadFile(ctx, name, source.String())
}
