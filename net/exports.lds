/* Hidden visibility does not cover the standard library's templates. */
{
  global: nabe_*_table;
  local: *;
};
