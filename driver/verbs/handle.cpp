// What a program gets when it loads libibverbs with dlopen. This library has nothing of its own:
// dlsym searches the two that it links, first the driver and then the program's libibverbs.
