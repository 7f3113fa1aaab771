/* Of what the public headers make visible, keep Nabe's own: the standard library's and oneTBB's
   templates are visible too. */
{
  global:
    gex_*; gasnet*; nabe_*; AM_*; AMX_*; AMUDP_*;
    extern "C++" { nabe::*; typeinfo*for?nabe::*; vtable?for?nabe::*; };
  local: *;
};
