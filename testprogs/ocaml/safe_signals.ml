(* safe_signals HOW COUNT: loops with no system call until a timer's handler has run COUNT times, or
   with a COUNT of 0 until SIGINT. HOW is what the loop allocates: small or large blocks, or
   nothing. OCaml 4 runs handlers only at allocations, so even the last makes one now and then. *)
let ticks = ref 0
let kept = ref [||]

let () =
  let size = List.assoc Sys.argv.(1) [ ("small", 4); ("large", 1000); ("nothing", 0) ] in
  let wanted = int_of_string Sys.argv.(2) in
  (* The recorder's patience goes by the pages in use, so use all of the minor heap first. *)
  for _ = 1 to (Gc.get ()).minor_heap_size / 256 do
    kept := Array.make 255 0
  done;
  Sys.catch_break true;
  Sys.set_signal Sys.sigalrm (Signal_handle (fun _ -> incr ticks));
  if wanted > 0 then
    ignore (Unix.setitimer ITIMER_REAL { it_interval = 0.003; it_value = 0.003 });
  let turns = ref 0 in
  try
    print_endline "looping";
    while wanted = 0 || !ticks < wanted do
      incr turns;
      if size > 0 || !turns land 0xfffffff = 0 then kept := Array.make (size + 1) !turns
    done;
    ignore (Unix.setitimer ITIMER_REAL { it_interval = 0.; it_value = 0. });
    Printf.printf "ticked after %d turns\n" !turns
  with Sys.Break -> Printf.printf "interrupted after %d turns\n" !turns
