//go:build !ci

#import <Foundation/Foundation.h>
#import <objc/runtime.h>

#include "_cgo_export.h"

static void openURLs(id self, SEL selector, id application, NSArray<NSURL *> *urls) {
	for (NSURL *url in urls) {
		if (url.isFileURL) {
			openDocument((char *)url.fileSystemRepresentation);
		}
	}
}

// GLFW owns the application's delegate, and neither it nor Fyne answers this message.
void receiveDocuments(void) {
	@autoreleasepool {
		class_addMethod(objc_getClass("GLFWApplicationDelegate"), sel_registerName("application:openURLs:"), (IMP)openURLs, "v@:@@");
		// AppKit would send a file on the command line as well, which would open it twice.
		[NSUserDefaults.standardUserDefaults registerDefaults:@{@"NSTreatUnknownArgumentsAsOpen" : @"NO"}];
	}
}
