/**
 * The names by which shims and kclock find each other. The shims' header is generated from the constants here.
 * `messages/` defines what they then say.
 */

/** Names the socket in the program's environment. */
export const socketVariable = "KCLOCK_SOCKET";

/** After the socket's path, it names a link to kclock's `/proc/PID/stat`, by which a shim sees that it is stopped. */
export const stateSuffix = ".state";

/** After the socket's path, it begins the name of a connection's backlog. `backlog.ts` has the layout. */
export const backlogInfix = ".backlog-";

/** Holds the build option by which OpenCL C finds kclock's headers. */
export const includeVariable = "KCLOCK_OPENCL_INCLUDE";
