package main

import "context"

// documents has the files that the Finder asks the app to open. A Mac sends them as events, where other systems give arguments.
var documents = make(chan string, 16)

// firstDocument is the one that the app was started for, if any.
func firstDocument() string {
	select {
	case file := <-documents:
		return file
	default:
		return ""
	}
}

// forwardDocuments makes each further one a launch, until ctx ends.
func forwardDocuments(ctx context.Context, launches chan<- string) {
	for {
		select {
		case <-ctx.Done():
			return
		case file := <-documents:
			select {
			case <-ctx.Done():
			case launches <- file:
			}
		}
	}
}
