/* The public API is all in C; the C++ API is headers over it. Hidden visibility alone would leave
   the standard library's and oneTBB's templates exported. */
{
  global: gex_*; gasnet*; nabe_*; AM_*; AMX_*; AMUDP_*;
  local: *;
};
