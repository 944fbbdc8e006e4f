// GLFW asks for a graphics card, which a virtual Mac lacks. Loaded into the app, this lets it have Apple's software renderer.
#import <Cocoa/Cocoa.h>
#import <objc/runtime.h>

typedef id (*Initialiser)(id, SEL, const NSOpenGLPixelFormatAttribute *);
static Initialiser original;

// GLFW puts that demand first.
static id withoutCard(id self, SEL selector, const NSOpenGLPixelFormatAttribute *attributes) {
	return original(self, selector, attributes[0] == NSOpenGLPFAAccelerated ? attributes + 1 : attributes);
}

__attribute__((constructor)) static void replace(void) {
	Method method = class_getInstanceMethod([NSOpenGLPixelFormat class], @selector(initWithAttributes:));
	original = (Initialiser)method_setImplementation(method, (IMP)withoutCard);
}
