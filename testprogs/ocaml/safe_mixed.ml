(* Three domains, two of them with a second thread, allocate until a timer's handler has run 40
   times. *)
let ticks = Atomic.make 0

let work () =
  while Atomic.get ticks < 40 do
    ignore (Sys.opaque_identity (List.init 100 Fun.id))
  done

let work_in_two_threads () =
  let other = Thread.create work () in
  work ();
  Thread.join other

let set_timer seconds =
  ignore (Unix.setitimer ITIMER_REAL { it_interval = seconds; it_value = seconds })

let () =
  Sys.set_signal Sys.sigalrm (Signal_handle (fun _ -> Atomic.incr ticks));
  set_timer 0.003;
  let domains = List.init 2 (fun _ -> Domain.spawn work_in_two_threads) in
  work ();
  List.iter Domain.join domains;
  set_timer 0.;
  print_endline "ticked"
