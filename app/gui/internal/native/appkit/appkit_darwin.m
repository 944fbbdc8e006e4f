//go:build !ci

#import <Cocoa/Cocoa.h>
#import <UserNotifications/UserNotifications.h>
#import <objc/runtime.h>

#include "_cgo_export.h"

// These stand in for methods of the application's delegate, which GLFW owns.
@interface NBFerryDelegate : NSObject <UNUserNotificationCenterDelegate>
@end

@implementation NBFerryDelegate

- (void)application:(NSApplication *)app openURLs:(NSArray<NSURL *> *)urls {
	for (NSURL *url in urls) {
		if ([url isFileURL]) {
			nbferryLaunch((char *)[url fileSystemRepresentation]);
		}
	}
}

// YES has AppKit take a minimised window out of the Dock.
- (BOOL)applicationShouldHandleReopen:(NSApplication *)app hasVisibleWindows:(BOOL)visible {
	nbferryLaunch("");
	return YES;
}

// GLFW's own closes every window and then cancels, so Fyne quits with no question and a logout is called off.
// Only a logout, a restart and a shutdown give a reason.
- (NSApplicationTerminateReply)applicationShouldTerminate:(NSApplication *)app {
	NSAppleEventDescriptor *event = [[NSAppleEventManager sharedAppleEventManager] currentAppleEvent];
	if ([event attributeDescriptorForKeyword:kAEQuitReason] || [event paramDescriptorForKeyword:kAEQuitReason]) {
		nbferryLogOut();
		return NSTerminateNow;
	}
	nbferryQuit();
	return NSTerminateCancel;
}

// The active app's notifications are otherwise not shown, and it stays active when its window has been closed.
- (void)userNotificationCenter:(UNUserNotificationCenter *)center
       willPresentNotification:(UNNotification *)notification
         withCompletionHandler:(void (^)(UNNotificationPresentationOptions))done {
	done(UNNotificationPresentationOptionBanner | UNNotificationPresentationOptionList);
}

- (void)userNotificationCenter:(UNUserNotificationCenter *)center
    didReceiveNotificationResponse:(UNNotificationResponse *)response
             withCompletionHandler:(void (^)(void))done {
	UNNotificationContent *content = response.notification.request.content;
	nbferryClick((char *)[content.title UTF8String], (char *)[content.body UTF8String]);
	done();
}

@end

void nbferryReceiveEvents(void) {
	@autoreleasepool {
		SEL taken[] = {@selector(application:openURLs:), @selector(applicationShouldHandleReopen:hasVisibleWindows:), @selector(applicationShouldTerminate:)};
		for (size_t i = 0; i < sizeof taken / sizeof *taken; i++) {
			Method ours = class_getInstanceMethod([NBFerryDelegate class], taken[i]);
			class_replaceMethod(objc_getClass("GLFWApplicationDelegate"), taken[i], method_getImplementation(ours), method_getTypeEncoding(ours));
		}
		// AppKit would send a file on the command line as well, which would open it twice.
		[[NSUserDefaults standardUserDefaults] registerDefaults:@{@"NSTreatUnknownArgumentsAsOpen" : @"NO"}];
	}
}

// Outside a bundle the centre throws an exception. It does not keep its delegate alive, so that is never released.
// Set this late, it misses only a click that starts the app, which shows the window anyway.
void nbferryReceiveClicks(void) {
	@autoreleasepool {
		if ([[NSBundle mainBundle] bundleIdentifier]) {
			[[UNUserNotificationCenter currentNotificationCenter] setDelegate:[NBFerryDelegate new]];
		}
	}
}

void nbferryPreventNap(bool prevent) {
	static id activity;
	@autoreleasepool {
		NSProcessInfo *process = [NSProcessInfo processInfo];
		if (prevent && !activity) {
			activity = [[process beginActivityWithOptions:NSActivityUserInitiatedAllowingIdleSystemSleep reason:@"Connected to a cluster"] retain];
		} else if (!prevent && activity) {
			[process endActivity:activity];
			[activity release];
			activity = nil;
		}
	}
}

void nbferryRetitle(const char *title, const char *wanted) {
	@autoreleasepool {
		NSString *from = [NSString stringWithUTF8String:title], *to = [NSString stringWithUTF8String:wanted];
		for (NSMenuItem *heading in [[NSApp mainMenu] itemArray]) {
			NSMenu *menu = [heading submenu];
			[[menu itemWithTitle:from] setTitle:to];
			if ([[menu title] isEqualToString:from]) {
				[menu setTitle:to];
			}
		}
	}
}
